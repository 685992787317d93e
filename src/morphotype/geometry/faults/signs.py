"""What a sign is."""

from dataclasses import dataclass

import numpy as np

# One fault leaves several signs. Among those above 1, the most telling names it: a score counts for so many times itself,
# and for so much at most.
_TELLING = {
    "missing": (100, np.inf),
    "step": (3.5, 13),
    "noise": (2.5, np.inf),
    "surplus": (3, 7.5),
    "hole": (1.5, 7),
    "crushed": (1.15, np.inf),
}


@dataclass(frozen=True)
class Sign:
    """The worst of one kind in a scan. A `score` above 1 is a fault, at a `position` [3] in the frame."""

    score: float
    position: np.ndarray
    place: str = ""


@dataclass(frozen=True)
class Marks:
    """All the places where a sign of one kind could be: their `scores` [n], and their `points` [n, 3] in the frame.

    `place` has words for them, where no one point says where the fault is.
    """

    scores: np.ndarray
    points: np.ndarray
    place: str = ""

    def keeping(self, wanted: np.ndarray) -> "Marks":
        return Marks(self.scores[wanted], self.points[wanted], self.place)

    @property
    def worst(self) -> Sign:
        if not len(self.scores):
            return Sign(0.0, np.zeros(3))
        best = int(self.scores.argmax())
        return Sign(max(float(self.scores[best]), 0.0), self.points[best].astype(float), self.place)


def likeliest_fault(scores: dict[str, float]) -> str | None:
    """Among kinds of sign."""

    def telling(kind: str) -> float:
        factor, most = _TELLING.get(kind, (1, np.inf))
        return min(scores[kind] * factor, most)

    return max((kind for kind in scores if scores[kind] > 1), key=telling, default=None)


def graded(*zones: tuple[np.ndarray, float]) -> np.ndarray:
    """[v] the factor of the first zone that each vertex is in, or 1."""
    return np.select([mask for mask, _ in zones], [factor for _, factor in zones], 1.0)
