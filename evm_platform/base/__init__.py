"""Errors, progress, files, tables, archives and threads. Nothing here knows of endoscopy."""
