"""Methods side by side on the same patients."""
