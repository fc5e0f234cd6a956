"""Value functions: tables, normalized Gaussian grids and neural networks."""
