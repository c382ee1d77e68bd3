"""Every released workspace goes through the same chain of steps, and ends with the tables of a new one."""

import ast
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from evm_adapters.configuration import Configuration
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.store import migrations
from evm_adapters.hospital.workspace.store.migrations import MIGRATIONS

STORED = Path(__file__).parents[2] / "platform" / "stored"
NEXT = max(MIGRATIONS) + 1


@pytest.fixture(params=sorted(STORED.glob("workspace-*.zip")), ids=lambda path: path.stem)
def released(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path / "workspace")
    return Configuration(workspace=tmp_path / "workspace")


def schema(workspace):
    statements = workspace.database.rows("SELECT name, sql FROM sqlite_master WHERE sql NOTNULL")
    return {name: re.findall(r"\w+|\S", re.sub(r"--.*", "", sql)) for name, sql in statements}


def dump(configuration):
    with closing(sqlite3.connect(configuration.database)) as database:
        return database.execute("PRAGMA user_version").fetchone(), list(database.iterdump())


def test_the_steps_give_the_tables_of_a_new_workspace(released, tmp_path, host):
    assert schema(Workspace(released, host)) == schema(Workspace(Configuration(workspace=tmp_path / "new"), host))


def test_a_further_step_follows_the_others_once(released, host, monkeypatch):
    def count_sites(database, folder):
        database.rows("CREATE TABLE counted AS SELECT count(*) FROM sites")

    monkeypatch.setitem(MIGRATIONS, NEXT, count_sites)
    Workspace(released, host)
    workspace = Workspace(released, host)
    assert workspace.database.row("SELECT * FROM counted")[0] == 2
    assert workspace.database.row("PRAGMA user_version")[0] == NEXT
    assert workspace.reports.current(2).stands


def test_a_step_that_fails_undoes_those_before_it(released, host, monkeypatch):
    before = dump(released)
    monkeypatch.setitem(MIGRATIONS, NEXT, lambda database, folder: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        Workspace(released, host)
    assert dump(released) == before


def test_no_step_imports_a_model():
    allowed = (migrations.__name__, "evm_adapters.hospital.workspace.store.database", "evm_platform.base.")
    sources = [ast.parse(path.read_bytes()) for path in Path(migrations.__file__).parent.rglob("*.py")]
    nodes = [node for source in sources for node in ast.walk(source)]
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    own = {name for name in imported if name.startswith("evm_")}
    assert own
    assert [name for name in own if not name.startswith(allowed)] == []
