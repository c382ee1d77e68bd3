"""Computes once what many tests would compute from the same pixels."""

import hashlib
import threading
from collections import OrderedDict

MOST_ANSWERS = 256
"""A live feed never repeats a picture, and would fill the memory."""


def digest(*arrays):
    return tuple((each.shape, each.dtype, hashlib.sha1(each.tobytes()).digest()) for each in arrays)


def remembering(function, key_of):
    """Like `functools.lru_cache`, for arguments that `key_of` turns into a key. Callers share each answer."""
    answers, lock = OrderedDict(), threading.Lock()

    def remembered(*arguments):
        key = key_of(*arguments)
        with lock:
            if key in answers:
                answers.move_to_end(key)
                return answers[key]
        answer = function(*arguments)
        with lock:
            answers[key] = answer
            if len(answers) > MOST_ANSWERS:
                answers.popitem(last=False)
        return answer

    return remembered
