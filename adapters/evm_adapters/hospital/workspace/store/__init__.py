"""Where a workspace keeps things: its database, its queue and its files."""
