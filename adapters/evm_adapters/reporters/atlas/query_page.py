"""A query as a page: each image beside its neighbours, above their coloured word maps."""

from pathlib import Path

import cv2
import numpy as np

from evm_adapters.reporters.atlas.wording import CAUTION, subject
from evm_adapters.reporters.common.pages import image_uri, render_page
from evm_platform.atlas.protocols import WordMap
from evm_platform.atlas.results import Answer, Illustration, Neighbour, Query

QUERY_SIDE, NEIGHBOUR_SIDE = 640, 320
OUTLIERS_SHOWN = 6
GOLDEN_RATIO = 0.618034


def query_page(query: Query) -> str:
    result = query.result
    shown = [_shown(answer) for answer in result.answers]
    numbers = {each.image for neighbours in shown for each in neighbours}
    return render_page(
        Path(__file__).with_name("query.html"),
        result=result,
        patient=query.identity.patient,
        caution=CAUTION,
        labels=sorted({each.label for neighbours in shown for each in neighbours}),
        sections=[
            (subject(answer), answer, _pictures(illustration, QUERY_SIDE), neighbours)
            for answer, illustration, neighbours in zip(result.answers, query.queried, shown, strict=True)
        ],
        retrieved={number: _pictures(query.retrieved[number], NEIGHBOUR_SIDE) for number in numbers},
    )


def coloured(grey: np.ndarray, word_map: WordMap) -> np.ndarray:
    """RGB: the image, with each word's own colour laid over its square of the grid."""
    words = np.arange(word_map.count)
    hsv = np.column_stack([words * GOLDEN_RATIO % 1 * 180, 255 - words % 2 * 110, 255 - words % 3 * 55])
    palette = cv2.cvtColor(hsv.astype(np.uint8)[None], cv2.COLOR_HSV2RGB)[0]
    rows, columns = (
        np.clip(np.rint((np.arange(side) - start) / word_map.spacing).astype(int), -1, nodes) + 1
        for side, start, nodes in zip(grey.shape, word_map.origin[::-1], word_map.words.shape, strict=True)
    )
    at_pixels = np.pad(word_map.words, 1, constant_values=-1).astype(np.int16)[np.ix_(rows, columns)]
    plain = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    return np.where(at_pixels[..., None] < 0, plain // 2, cv2.addWeighted(palette[at_pixels], 0.65, plain, 0.35, 0))


def _pictures(illustration: Illustration, side: int) -> tuple[str, str]:
    grey = np.asarray(cv2.imdecode(np.frombuffer(illustration.jpeg, np.uint8), cv2.IMREAD_GRAYSCALE))
    words = illustration.word_map()
    return image_uri(grey, side), image_uri(coloured(grey, words), side)


def _shown(answer: Answer) -> list[Neighbour]:
    hidden = [each for each in answer.neighbours if each.outlier][OUTLIERS_SHOWN:]
    return [each for each in answer.neighbours if each not in hidden]
