"""What the commands of `evm node` share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evm_platform import EvmError

if TYPE_CHECKING:
    from evm_adapters.hospital.workspace import Workspace

ExaminationNumber = Annotated[int, typer.Argument(min=1, max=2**31, help="Its number in `evm node status`.")]
PatientNumber = Annotated[int, typer.Argument(min=1, max=2**31, help="The number in `evm node patients`.")]


def existing_workspace(config: Path | None, examination: int | None = None) -> "Workspace":
    from evm_adapters.configuration import load_configuration
    from evm_adapters.hospital.workspace import Workspace

    configuration = load_configuration(config)
    if not Workspace.exists(configuration):
        raise EvmError(f"There is no workspace at {configuration.workspace}. Give the node's file with --config.")
    workspace = Workspace(configuration)
    if examination is not None:
        workspace.examinations.get(examination)
    return workspace
