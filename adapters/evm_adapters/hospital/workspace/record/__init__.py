"""Patients, their examinations, and what people entered. Nothing here depends on what was computed."""
