"""A reporter: summary.txt, with a line for each site."""

from pathlib import Path

from evm_platform.sdk import Reporter, Run


class MyReporter(Reporter):
    def write(self, run: Run, folder: Path) -> None:
        """A site's findings are the visits that no reviewer has rejected."""
        lines = []
        for site in run.result.sites:
            frames = ", ".join(str(visit.best_frame) for visit in site.findings)
            lines.append(f"{site.name}: seen in frame {frames}\n" if frames else f"{site.name}: not seen\n")
        (folder / "summary.txt").write_text("".join(lines), encoding="utf-8")
