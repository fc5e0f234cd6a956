"""`method=paper`: elites, tournaments and subtree crossover."""
