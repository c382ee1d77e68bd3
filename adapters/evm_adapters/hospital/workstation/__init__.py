"""The workstation: mark, review and re-target live, in a browser."""
