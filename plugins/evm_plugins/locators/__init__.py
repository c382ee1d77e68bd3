"""Built-in locators, one a file."""
