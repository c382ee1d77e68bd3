"""The PACS client, over DIMSE or DICOMweb."""

from pydantic import ValidationError

from evm_adapters.configuration import WEB_SCHEMES, Configuration, Pacs
from evm_adapters.pacs.client import Client
from evm_platform.base.errors import EvmError, explain, suggest


def connect(configuration: Configuration, name: str | None = None) -> Client:
    """The client for a PACS's name or URL. The name may be left out when the configuration has only one."""
    known = configuration.pacs
    if name is None and len(known) != 1:
        raise EvmError("Say which PACS: a name from the configuration, or a URL such as dicom://AET@HOST:PORT.")
    name = name or next(iter(known), "")
    if "://" in name:
        try:
            pacs = next((each for each in known.values() if each.url == name), None) or Pacs(url=name)
        except ValidationError as error:
            raise EvmError(f"The PACS's {explain(error)}.") from None
    elif name in known:
        pacs = known[name]
    else:
        raise EvmError(f"The configuration has no PACS '{name}'. {suggest(name, known)} A URL serves too.")
    if pacs.url.lower().startswith(WEB_SCHEMES):
        from evm_adapters.pacs.web import WebClient

        return WebClient(name, pacs, configuration)
    from evm_adapters.pacs.dimse import DimseClient

    return DimseClient(name, pacs, configuration)
