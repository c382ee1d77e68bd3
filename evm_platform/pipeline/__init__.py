"""Index the earlier examination, mark its sites, and re-target them in a later one."""
