"""The API, with one module for each screen."""
