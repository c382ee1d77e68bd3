"""The page of a baseline, for `evm show`."""
