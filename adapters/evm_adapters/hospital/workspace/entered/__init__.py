"""What people entered. It is kept apart from what was computed, and no job changes it."""
