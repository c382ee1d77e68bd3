"""What follows from the record: baselines, runs and reports, and the work that they still need."""
