"""The commands. Each module has `register(app)`, and imports heavy code only when a command runs."""
