"""Built-in kernels, one a file."""
