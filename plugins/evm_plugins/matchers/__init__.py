"""Built-in matchers, one a file."""
