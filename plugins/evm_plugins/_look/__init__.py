"""Finding a site that stands out by its look, from viewpoints too far apart for the fine pattern to align."""
