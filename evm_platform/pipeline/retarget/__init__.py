"""Frame -> informative? -> which views? -> where exactly? -> follow -> visits."""
