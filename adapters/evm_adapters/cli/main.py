"""Builds the `evm` command, and turns a user's mistake into a line or two."""

import atexit
import gc
import io
import os
import pkgutil
import sqlite3
import sys
from importlib import import_module
from typing import Annotated

import typer

from evm_adapters.cli import commands
from evm_adapters.cli.termination import unwind_on_termination
from evm_platform import EvmError, __version__


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Find optical biopsy sites again in a later endoscopy. Start with `evm demo`.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"max_content_width": 120, "help_option_names": ["-h", "--help"]},
    )
    app.callback()(_apply_global_options)
    for module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
        import_module(module.name).register(app)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"evm {__version__}")
        raise typer.Exit


def _apply_global_options(
    threads: Annotated[
        str | None, typer.Option(metavar="N", envvar="EVM_THREADS", help="Threads of each network; up to 4 if not set.")
    ] = None,
    provider: Annotated[
        str | None, typer.Option(metavar="NAME", envvar="EVM_PROVIDER", help="Where networks run, such as cuda.")
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    if threads or provider:
        from evm_platform.base.runtime import PROVIDER_VARIABLE, THREADS_VARIABLE, runtime

        os.environ.update({THREADS_VARIABLE: threads or "", PROVIDER_VARIABLE: provider or ""})
        runtime()  # A wrong one is refused before any work.


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A site's name need not fit the terminal's encoding.
    unwind_on_termination()
    atexit.register(gc.freeze)  # Else Python spends a tenth of a second collecting what the system frees anyway.
    try:
        build_app()(prog_name="evm")
    except (EvmError, OSError, MemoryError, sqlite3.OperationalError) as error:
        if os.environ.get("EVM_DEBUG"):
            raise
        sys.exit(f"evm: {_in_words(error)}")


def _in_words(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "Out of memory. Close other programs, or use a smaller input."
    if isinstance(error, sqlite3.OperationalError):
        return f"The workspace's database cannot be used: {error}. Check that its disk has room."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return str(error)
