"""A patient and a study from what someone typed."""

from pydantic import BaseModel

from evm_adapters.configuration import Configuration
from evm_adapters.pacs import connect
from evm_adapters.pacs.queries import with_known_study
from evm_platform.base.errors import EvmError
from evm_platform.examination.identity import Identity


class Typed(BaseModel):
    patient_id: str = ""
    accession: str = ""

    def added_to(self, known: Identity, configuration: Configuration) -> Identity:
        """What contradicts the known identity, or a PACS's record of the accession number, is refused."""
        identity = known.with_patient_id(self.patient_id.strip() or None).with_accession(self.accession.strip() or None)
        if self.accession.strip() and identity.patient is None:
            raise EvmError("An accession number needs its patient. Give the patient ID too.")
        for name in configuration.pacs:
            identity = with_known_study(connect(configuration, name), identity)
        return identity
