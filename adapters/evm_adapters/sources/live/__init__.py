"""Live video from capture cards, networks and pipes."""
