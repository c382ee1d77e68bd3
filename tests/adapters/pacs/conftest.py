from tests.orthanc import loopback_only, orthanc

__all__ = ["loopback_only", "orthanc"]
