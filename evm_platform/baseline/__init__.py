"""What is kept of the earlier examination: its frames, key frames and sites, and their file."""
