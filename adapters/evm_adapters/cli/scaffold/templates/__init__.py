"""A small working component of each kind. `evm plugins new` copies one as it stands."""
