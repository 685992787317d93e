"""What a sign is."""

from dataclasses import dataclass

import numpy as np

# One fault leaves several signs. Among those above 1, the greatest score times this names it.
_TELLING = {"missing": 100, "surplus": 3, "noise": 3, "step": 2.5, "lean": 20, "hole": 1.5, "crushed": 0.9}


@dataclass(frozen=True)
class Sign:
    """The worst of one kind in a scan. A `score` above 1 is a fault, at a `position` [3] in the frame."""

    score: float
    position: np.ndarray
    place: str = ""


def likeliest_fault(scores: dict[str, float]) -> str | None:
    """Among kinds of sign."""
    return max(
        (kind for kind in scores if scores[kind] > 1),
        key=lambda kind: scores[kind] * _TELLING.get(kind, 1),
        default=None,
    )


def graded(*zones: tuple[np.ndarray, float]) -> np.ndarray:
    """[v] the factor of the first zone that each vertex is in, or 1."""
    return np.select([mask for mask, _ in zones], [factor for _, factor in zones], 1.0)


def peak(scores: np.ndarray, points: np.ndarray) -> Sign:
    """Among some points [n, 3]."""
    if not len(scores):
        return Sign(0.0, np.zeros(3))
    best = int(scores.argmax())
    return Sign(max(float(scores[best]), 0.0), points[best].astype(float))
