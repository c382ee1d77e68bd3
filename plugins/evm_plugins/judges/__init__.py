"""Built-in judges, one a file."""
