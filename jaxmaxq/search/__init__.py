"""Genetic programming on the host, in NumPy over whole populations, and what searches share.

Shapes use these letters: R runs, P individuals, E candidate edges, S slots. Operators get their
random numbers as arrays, so that each run depends on its own seed alone.
"""
