"""A current as a field on an endless lattice, where plain sums of products are the currents' inner products.

The kernel exp(-d²/λ²) is the convolution of two narrower Gaussians. So blur a current with the narrow one and sample it
finely enough, and the sum over nodes is the integral that gives the kernel back. A field needs no box and no other
scan, and making it takes the same time at any λ.
"""

from dataclasses import dataclass

import numpy as np

from morphotype.compiled import kernel
from morphotype.errors import SettingsError
from morphotype.spaces.currents.exact import Current

MOST_NODES = 20_000_000


@dataclass(frozen=True)
class Lattice:
    """For a kernel width and the relative error `accuracy` allowed in the kernel's values."""

    bandwidth: float
    accuracy: float

    @property
    def step(self) -> float:
        return self.bandwidth * np.pi / (2 * np.sqrt(np.log(6 / self.accuracy)))

    @property
    def reach(self) -> int:
        """How many nodes to either side a point is spread over."""
        return int(np.ceil(self.bandwidth * np.sqrt(np.log(1 / self.accuracy) / 2) / self.step - 0.3))

    def weights(self, coordinates: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        """[..., nodes]: the narrow Gaussian along one axis, scaled so that its squares sum to one."""
        distances = (nodes * self.step - coordinates[..., None]) / self.bandwidth
        return np.exp(-2 * distances**2) * np.sqrt(2 * self.step / (self.bandwidth * np.sqrt(np.pi)))

    def check_size(self, extent: np.ndarray) -> None:
        nodes = np.prod(extent / self.step + 2 * self.reach + 1)
        if not nodes <= MOST_NODES:
            enough = self.bandwidth * (nodes / MOST_NODES) ** (1 / len(extent)) * 1.1
            raise SettingsError(
                f"a bandwidth of {self.bandwidth:g} is too small for shapes {extent.max():g} across: they would not fit "
                f"in memory; use {enough:.3g} or more, or currents_distance on single pairs"
            )

    def field(self, current: Current) -> "Field":
        columns = np.ascontiguousarray(current.centres.T)
        self.check_size(current.bounds[1] - current.bounds[0])
        firsts = np.floor(columns / self.step).astype(np.int64) - self.reach + 1
        corner = firsts.min(axis=1)
        values = np.zeros((*(firsts.max(axis=1) - corner + 2 * self.reach), current.vectors.shape[1]))
        offsets = columns - firsts * self.step
        for start in range(0, columns.shape[1], 20_000):  # in blocks, to bound the weights' memory
            block = slice(start, start + 20_000)
            weights, places = (
                self.weights(offsets[:, block], np.arange(2 * self.reach)),
                firsts[:, block] - corner[:, None],
            )
            if len(columns) == 2:  # an outline is one sheet of a 3D lattice
                weights = np.concatenate([np.broadcast_to(np.eye(2 * self.reach)[0], weights[:1].shape), weights])
                places = np.vstack([0 * places[0], places])
            sheets = values.reshape(-1, values.shape[-3], values.shape[-2] * values.shape[-1])
            _spread(sheets, places, weights, np.ascontiguousarray(current.vectors[block]), self.accuracy / 4)
        return Field(values, corner, current.bounds)


def lattice_for(bandwidth: float, tolerance: float = 1e-4) -> Lattice:
    """The distance between two like shapes is a small difference of large sums, so the kernel needs more digits."""
    if not (bandwidth > 0 and 1e-10 <= tolerance < 1):
        raise SettingsError(
            f"the bandwidth must be positive and the tolerance 1e-10 to 1, not {bandwidth} and {tolerance}"
        )
    return Lattice(float(bandwidth), tolerance / 10)


@dataclass(frozen=True)
class Field:
    """`values` [*nodes, d] on the nodes from `corner` [d] on, for a current whose centres lie within `bounds` [2, d]."""

    values: np.ndarray
    corner: np.ndarray
    bounds: np.ndarray

    def window(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The values on the nodes from `low` up to `high`, which lie within the field."""
        return self.values[tuple(map(slice, low - self.corner, high - self.corner))].astype(np.float64, copy=False)

    def overlap(self, corner: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        low = np.maximum(self.corner, corner)
        return low, np.maximum(low, np.minimum(self.corner + self.values.shape[:-1], corner + shape))

    def dot(self, other: "Field") -> float:
        low, high = self.overlap(other.corner, other.values.shape[:-1])
        return float(np.vdot(self.window(low, high), other.window(low, high)))


@kernel
def _spread(values: np.ndarray, firsts: np.ndarray, weights: np.ndarray, vectors: np.ndarray, least: float) -> None:
    """Add each vector, times its weights along three axes, into `values` [x, y, z * d]."""
    taps, width = weights.shape[2], vectors.shape[1]
    run = np.empty(taps * width)
    flat = values.reshape(-1)
    for point in range(len(vectors)):
        for k in range(taps):
            for component in range(width):
                run[k * width + component] = weights[2, point, k] * vectors[point, component]
        for i in range(taps):
            for j in range(taps):
                weight = weights[0, point, i] * weights[1, point, j]
                if weight > least:
                    row = (firsts[0, point] + i) * values.shape[1] + firsts[1, point] + j
                    start = np.uint64(row * values.shape[2] + firsts[2, point] * width)
                    for k in range(np.uint64(len(run))):  # unsigned, so that the loop is vectorised
                        flat[start + k] += weight * run[k]
