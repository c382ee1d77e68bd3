"""The endomicroscopy atlas. Its functions are in `evm_platform.atlas.api`."""
