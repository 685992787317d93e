"""Every sign of a fault in a foot. Lengths are mm at the usual foot length."""

from functools import cache

import numpy as np

from morphotype.geometry.faults.mesh import marks_on_a_fit
from morphotype.geometry.faults.residuals import Residuals
from morphotype.geometry.faults.signs import Marks, Sign, graded
from morphotype.geometry.foot.fitting import USUAL_FOOT_LENGTH_MM
from morphotype.geometry.model.fit import Fit
from morphotype.geometry.model.model import bundled_model
from morphotype.geometry.surface import Surface

_MOST_RELIEF, _BLOB_RADIUS = 2.6, 16.0  # a little beyond what sound feet reach; and the size of what is looked for
_CLOSED = (14.0, 58.0)  # heights between the open sole and the cut leg
_FINER, _SMALLER_HOLES = 0.4, 0.3  # what a foot's mesh may have, for each mm that a body's may


def foot_signs(fit: Fit, surface: Surface | None) -> dict[str, Sign]:
    """By kind."""
    residuals, leeways = Residuals(fit, surface), _leeways()
    relief = residuals.blobs(residuals.heights, _BLOB_RADIUS) / (_MOST_RELIEF * leeways["relief"] * residuals.noisiness)
    marks = {"dent": Marks(-relief, fit.vertices), "bump": Marks(relief, fit.vertices)}
    if surface:
        marks |= marks_on_a_fit(
            surface, fit, _SMALLER_HOLES * leeways["hole"], _FINER * leeways["mesh"], residuals.noisiness, _CLOSED
        )
    else:
        marks["hole"] = residuals.gaps(fit.is_gap, leeways["hole"])
    return {kind: each.worst for kind, each in marks.items()}


def _proportions() -> tuple[np.ndarray, np.ndarray]:
    """[v] how far each of the model's vertices is ahead of the heel, and above the sole, over the length."""
    _, y, z = bundled_model("foot").mean.T / USUAL_FOOT_LENGTH_MM
    return y.max() - y, z - z.min()


@cache
def _leeways() -> dict[str, np.ndarray]:
    """By sign, [v] what its limit is multiplied by. Soles are seldom scanned, and legs are cut anywhere."""
    ahead, up = _proportions()
    is_sole = (up < 0.05) | ((up < 0.14) & (bundled_model("foot").normals[:, 2] < -0.25))
    is_ankle, is_toe = up > 0.22, ahead > 0.68
    return {
        "relief": graded((is_ankle, np.inf), (is_toe, 3.3), (is_sole, 1.5)),
        "hole": graded((is_sole | is_ankle, np.inf), (ahead > 0.8, 3)),
        "mesh": graded((is_ankle, np.inf), (is_toe | is_sole, 2)),
    }
