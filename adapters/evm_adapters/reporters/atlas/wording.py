"""Words that the command, the page and the structured report share."""

from evm_platform.atlas.results import Answer

CAUTION = "The vote says which diagnoses the most similar images carry. It is not a diagnosis, nor a probability."


def subject(answer: Answer) -> str:
    first, last = answer.frames[0], answer.frames[-1]
    if first == last:
        return f"{'Mosaic in frame' if answer.mosaic else 'Frame'} {first}"
    return f"Mosaic of frames {first} to {last}"
