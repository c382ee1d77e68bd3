"""Built-in classifiers, one a file."""
