"""Pages and DICOM for the endomicroscopy atlas."""
