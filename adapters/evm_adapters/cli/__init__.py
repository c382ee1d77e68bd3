"""The `evm` command."""
