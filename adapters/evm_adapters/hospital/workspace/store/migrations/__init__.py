"""Numbered steps, each of which brings a workspace from one released format to the next.

A step knows only SQL and the files as they were then. It imports no model, since models change and a step must not.
All steps run in one transaction and only add files, so a workspace that is cut off here keeps its old format.
A step lists the files that it frees in the table `trash`.
"""

from evm_adapters.hospital.workspace.store.database import Migration
from evm_adapters.hospital.workspace.store.migrations import to_2, to_3

MIGRATIONS: dict[int, Migration] = {2: to_2.migrate, 3: to_3.migrate}
"""By the format that each gives. The highest is that of `schema.sql`."""
