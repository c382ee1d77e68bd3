"""How soon the commands that only list things answer."""

import subprocess
import sys
import time
from pathlib import Path
from statistics import median

RUNS = 7


def seconds(*arguments: str) -> float:
    started = time.perf_counter()
    subprocess.run([Path(sys.executable).with_name("evm"), *arguments], check=True, capture_output=True)
    return time.perf_counter() - started


if __name__ == "__main__":
    print("| Figure | Measured | Goal | Method |\n|---|---|---|---|")
    for command in "--help", "plugins list":
        taken = median(seconds(*command.split()) for _ in range(RUNS))
        print(f"| `evm {command}` | {taken:.2f} s | 0.5 s | wall clock, median of {RUNS} |")
