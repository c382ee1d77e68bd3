"""`evm link`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from evm_adapters.cli.commands.index import print_sites
from evm_adapters.cli.common import (
    FpsOption,
    PatientOption,
    installed_host,
    marks_in,
    naming_kept_copies,
    showing_progress,
)
from evm_platform import EvmError


def register(app: typer.Typer) -> None:
    app.command()(link)


def link(
    baseline: Annotated[Path, typer.Argument(help="The earlier examination's baseline.")],
    first_run: Annotated[str, typer.Argument(help="Today's first pass: a source, or a *.evm file made from it.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The linked baseline to write.")],
    sites: Annotated[Path | None, typer.Option(help="The same sites, marked in the first pass.")] = None,
    pair: Annotated[
        list[str] | None, typer.Option(metavar="EARLIER:FIRST_RUN", help="Two segments that show one place; repeat it.")
    ] = None,
    accept: Annotated[bool, typer.Option("--accept", help="Take the best proposal for every other segment.")] = False,
    fps: FpsOption = None,
    patient_id: PatientOption = None,
) -> None:
    """Tie a first pass over treated tissue to the earlier examination.

    Without --sites, --pair or --accept, it lists its proposals and ties nothing.
    """
    from evm_platform import Baseline, api
    from evm_platform.baseline.replacing import save_keeping_marks
    from evm_platform.examination import open_examination
    from evm_platform.pipeline.mark.linking import propose

    host, pairs = installed_host(), dict(map(_parse_pair, pair or []))
    earlier, marks = Baseline.load(baseline, host), sites and marks_in(sites)
    is_baseline = first_run.lower().endswith(".evm")
    first = Baseline.load(first_run, host) if is_baseline else open_examination(first_run, host, fps)
    if not isinstance(first, Baseline):
        api.prepare_output(output, first, earlier.admit(first.identity, patient_id))
    with showing_progress() as progress:
        linked = api.link(earlier, first, marks, pairs=pairs, patient_id=patient_id, host=host, progress=progress)
        proposals = propose(earlier.reported, linked) if accept or not (sites or pairs) else []
        if accept:
            pairs = {each.earlier: each.first_run for each in reversed(proposals)} | pairs
            linked = api.link(earlier, linked, marks, pairs=pairs, patient_id=patient_id, host=host, progress=progress)
    with naming_kept_copies(output):
        save_keeping_marks(linked, output)
    if sites or pairs:
        print_sites(linked)
        typer.echo(f"Wrote {output}.")
        return
    typer.echo("Proposed pairs of earlier and first-run segments, the likeliest first:")
    for each in proposals:
        typer.echo(f"  --pair {each.earlier}:{each.first_run}  distance {each.distance:.3f}  {', '.join(each.sites)}")
    typer.echo(
        f"Wrote {output} with no site tied yet. Compare the segments with `evm show`, then link again with that file "
        "as FIRST_RUN and --pair or --accept."
    )


def _parse_pair(text: str) -> tuple[int, int]:
    if not (numbers := re.fullmatch(r"\s*(\d+)\s*[:=,]\s*(\d+)\s*", text)):
        raise EvmError(f"--pair takes two segment numbers, such as 3:5, not '{text}'.")
    return int(numbers[1]), int(numbers[2])
