from pathlib import Path

from typer.testing import CliRunner

from evm_adapters.cli.main import build_app


def test_the_version_is_the_newest_in_the_changelog():
    changelog = (Path(__file__).parents[3] / "CHANGELOG.md").read_text(encoding="utf-8")
    newest = next(line for line in changelog.splitlines() if line.startswith("## "))
    done = CliRunner().invoke(build_app(), ["--version"])
    assert (done.exit_code, done.output) == (0, f"evm {newest.removeprefix('## ')}\n")
