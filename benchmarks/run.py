"""Runs every benchmark in this folder, one at a time, and prints their tables as one Markdown page."""

import argparse
import os
import platform
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__)


def main() -> None:
    scripts = {path.stem: path for path in sorted(HERE.parent.glob("[!_]*.py")) if path != HERE}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=scripts, default=scripts, metavar="NAME", help="Run just these.")
    parser.add_argument("--data", help="A folder of research data, for the benchmarks that use some.")
    options = parser.parse_args()

    print(f"# Benchmarks\n\n{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}.")
    failed = []
    for name in options.only:
        takes_data = options.data and "--data" in scripts[name].read_text(encoding="utf-8")
        print(f"\n## {name}\n", flush=True)
        if subprocess.call([sys.executable, scripts[name], *(["--data", options.data] if takes_data else [])]):
            failed.append(name)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
