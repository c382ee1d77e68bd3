"""What the atlas holds that is like the sites' clips. A search takes seconds, so each report hands it to the next."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
from pydantic import TypeAdapter

from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.computed.subjects import DatedClip
from evm_adapters.hospital.workspace.record.clips import StoredClip
from evm_adapters.reporters.common.pages import as_jpeg
from evm_platform.base.errors import EvmError
from evm_platform.base.progress import Progress
from evm_platform.pipeline.retarget.kept_clips import KeptClip, Labelled

if TYPE_CHECKING:
    from evm_platform.atlas.results import Illustration, Query

SEARCHES_FILE = "endomicroscopy.json"
NEIGHBOURS_SHOWN = 5
PICTURE_SIDE = 256

_SEARCHES = TypeAdapter(dict[str, KeptClip])


def read_searches(folder: Path) -> dict[str, KeptClip]:
    """Those of a report, by the name of the clip's file."""
    path = folder / SEARCHES_FILE
    return _SEARCHES.validate_json(path.read_bytes()) if path.exists() else {}


def write_searches(searches: dict[str, KeptClip], folder: Path) -> None:
    if searches:
        (folder / SEARCHES_FILE).write_bytes(_SEARCHES.dump_json(searches))


def searched(workspace: Workspace, dated: DatedClip, known: Mapping[str, KeptClip], progress: Progress) -> KeptClip:
    """A search that fails holds no report up: the report says why it has no neighbours."""
    clip, facts = dated.clip, {"date": dated.date, "field_of_view": dated.clip.field_of_view}
    if (found := known.get(clip.path.name)) and found.field_of_view == clip.field_of_view:
        return found.model_copy(update=facts)
    return _search(workspace, clip, progress).model_copy(update=facts)


def _search(workspace: Workspace, clip: StoredClip, progress: Progress) -> KeptClip:
    if (atlas := workspace.configuration.workstation.atlas) is None:
        return KeptClip(date="", outcome="It was not searched, since no atlas is set.")
    from evm_platform.atlas.api import query

    try:
        return _as_kept(
            query(atlas, clip.path, field_of_view=clip.field_of_view, host=workspace.host, progress=progress)
        )
    except EvmError as error:
        reason = workspace.files.without_paths(str(error), "The clip").replace(str(atlas), "The atlas")
        return KeptClip(date="", outcome=f"It could not be searched. {reason}")


def _as_kept(query: "Query") -> KeptClip:
    from evm_adapters.reporters.atlas.wording import caution, remarks

    result = query.result
    answer = max(result.answers, key=lambda each: (bool(each.vote.shares), len(each.frames)))
    picture = query.queried[result.answers.index(answer)]
    voters = [each for each in answer.neighbours if not each.outlier][:NEIGHBOURS_SHOWN]
    return KeptClip(
        date="",
        searched=time.strftime("%Y%m%d"),
        outcome=" ".join([f"The atlas's vote: {result.in_words}.", *remarks(result)]),
        caution=caution(result),
        picture=_labelled("This site", picture),
        neighbours=[_labelled(each.label, query.retrieved[each.image]) for each in voters],
    )


def _labelled(label: str, illustration: "Illustration") -> Labelled:
    grey = np.asarray(cv2.imdecode(np.frombuffer(illustration.jpeg, np.uint8), cv2.IMREAD_GRAYSCALE))
    return Labelled(label=label, jpeg=as_jpeg(grey, PICTURE_SIDE))
