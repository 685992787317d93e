"""Most tests study the same few mannequins. What is a pure function of one scan is worked out once for all of them.

Worker processes are not touched, nor are the public functions that the tests of those steps call.
"""

from functools import wraps
from threading import Lock

import numpy as np

from morphotype import Scan
from morphotype.geometry.body.found import FoundBody
from morphotype.io.sources import digest_arrays

STEPS = (
    "morphotype.parts.body.clean_and_find",
    "morphotype.parts.body.measure_found",
    "morphotype.parts.body.Verdict.of",
    "morphotype.parts.foot.frame_foot",
    "morphotype.parts.foot.fit_foot",
    "morphotype.records.descriptors.persistence_diagram",
    "morphotype.report.portraits.draw_scan",
)
_MOST_KEPT = 150  # of each step; a fitted body holds some megabytes


def remembering(step):
    kept, lock = {}, Lock()

    @wraps(step)
    def remembered(*arguments):
        key = _key(arguments)
        with lock:
            result = kept.pop(key, None)
        result = step(*arguments) if result is None else result
        with lock:
            kept[key] = result
            if len(kept) > _MOST_KEPT:
                del kept[next(iter(kept))]
        return result

    return remembered


def _key(value):
    if isinstance(value, Scan):
        return digest_arrays(value.vertices, value.faces)
    if isinstance(value, FoundBody):
        return _key((value.cleaned.scan, value.fit.vertices)), value.frame.unit
    if isinstance(value, np.ndarray):
        return digest_arrays(value)
    if isinstance(value, list | tuple):
        return tuple(map(_key, value))
    return _key(list(vars(value).values())) if hasattr(value, "__dict__") else value
