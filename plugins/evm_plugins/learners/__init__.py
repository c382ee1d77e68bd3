"""Built-in learners, one a file."""
