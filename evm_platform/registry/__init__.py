"""Hooks, components, the host, and plugins with their parameters and models."""
