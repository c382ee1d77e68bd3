"""The slow work, which a worker takes from the queue."""
