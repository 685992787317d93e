"""Which specimens were digitised wrongly: mirrored, with two landmarks swapped, or far from all others."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from morphotype.spaces.procrustes.shapes import best_rotations

FEWEST_SPECIMENS = 5  # for a median that a slip or two cannot move

_ROUNDS = 4
_FAR, _LONELY = 5.0, 3.0  # times the usual distance from the middle shape, and from the nearest other
_WORTH_A_LOOK, _MENDED = 1.5, 0.5  # times the usual distance; and what is left of a distance when the cause is undone
_MISPLACED, _ALONE_TO_BLAME = 3.0, 0.75  # times the usual distance, and the one landmark's share of its square
# The worst landmarks, of which all pairs are tried; and far-out others, to bound the work.
_SUSPECTS, _MOST_NEIGHBOURS = 6, 300


@dataclass(frozen=True)
class Slip:
    """`kind` is "" unless the `score` is above 1. `landmarks` are numbered from 1."""

    score: float
    kind: str = ""
    landmarks: tuple[int, ...] = ()


@dataclass(frozen=True)
class UsualShape:
    """The `middle` [k, m] is a median, so that slips do not move it. `spread` is the median distance from it."""

    middle: np.ndarray
    spread: float

    @classmethod
    def of(cls, specimens: np.ndarray) -> "UsualShape":
        shapes = _normalised(specimens)
        some = shapes[:: len(shapes) // 15 + 1]
        middle = min(some, key=lambda each: np.median(_distances(some, each)))
        for _ in range(_ROUNDS):
            middle = _normalised(np.median(_turned(shapes, middle), axis=0))
        return cls(middle, max(float(np.median(_distances(shapes, middle))), 1e-6))

    def slips(self, specimens: np.ndarray) -> list[Slip]:
        """Of specimens [n, k, m]. One that is far out but has a close neighbour is of another kind, not a slip."""
        shapes = _normalised(specimens)
        distances = _distances(shapes, self.middle) / self.spread
        slips = [Slip(min(distance / _FAR, 1.0)) for distance in distances]
        for row in np.flatnonzero(distances > _WORTH_A_LOOK):
            slips[row] = self._explained(shapes[row], distances[row]) or slips[row]
        far = np.flatnonzero(distances > _MISPLACED)
        for row in (row for row in far if not slips[row].kind):
            others = shapes[far[far != row][:_MOST_NEIGHBOURS]]
            squares = ((_turned(shapes[row], self.middle) - self.middle) ** 2).sum(axis=1)
            without = np.arange(len(squares)) != squares.argmax()
            rest = _distances(_normalised(shapes[row, without]), _normalised(self.middle[without])) / self.spread
            if rest**2 < (1 - _ALONE_TO_BLAME) * distances[row] ** 2 and without.sum() > 3:
                slips[row] = Slip(distances[row] / _MISPLACED, "misplaced", (int(squares.argmax()) + 1,))
            elif distances[row] > _FAR and _distances(others, shapes[row]).min(initial=np.inf) > _LONELY * self.spread:
                slips[row] = Slip(distances[row] / _FAR, "far_out")
        return slips

    def _explained(self, shape: np.ndarray, distance: float) -> Slip | None:
        suspects = np.argsort(-((_turned(shape, self.middle) - self.middle) ** 2).sum(axis=1))[:_SUSPECTS]
        trials = {("mirrored", ()): shape * np.r_[-1, np.ones(shape.shape[1] - 1)]} | {
            ("swapped", (first + 1, second + 1)): _swapped(shape, first, second)
            for first, second in combinations(sorted(suspects.tolist()), 2)
        }
        left = _distances(np.array(list(trials.values())), self.middle) / self.spread
        kind, landmarks = list(trials)[int(left.argmin())]
        return Slip(distance / _WORTH_A_LOOK, kind, landmarks) if left.min() < _MENDED * distance else None


def _swapped(shape: np.ndarray, first: int, second: int) -> np.ndarray:
    changed = shape.copy()
    changed[[first, second]] = shape[[second, first]]
    return changed


def _normalised(shapes: np.ndarray) -> np.ndarray:
    centred = shapes - shapes.mean(axis=-2, keepdims=True)
    return centred / np.maximum(np.linalg.norm(centred, axis=(-2, -1), keepdims=True), 1e-300)


def _turned(shapes: np.ndarray, target: np.ndarray) -> np.ndarray:
    """On to the target, without reflecting."""
    return shapes @ best_rotations(np.swapaxes(shapes, -1, -2) @ target)[0]


def _distances(shapes: np.ndarray, target: np.ndarray) -> np.ndarray:
    return np.linalg.norm(_turned(shapes, target) - target, axis=(-2, -1))
