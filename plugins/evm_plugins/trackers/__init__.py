"""Built-in trackers, one a file."""
