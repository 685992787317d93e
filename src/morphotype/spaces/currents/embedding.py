"""Shapes as rows whose dot products are the inner products of their currents."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Self

import numpy as np

from morphotype.errors import InputError, SettingsError
from morphotype.spaces.currents.exact import UNLIKE, Current, Shape, paper_bandwidth
from morphotype.spaces.currents.lattice import Field, Lattice, lattice_for

MOST_BYTES = 4e9
_MARGIN = 0.1  # of the fitted extent, on every side
_SPARE_COLUMNS = 32  # for what new shapes have outside the fitted box


class CurrentsEmbedding:
    """Embed meshes, closed 2D outlines, or any `Current`s, as they are placed.

    The Gaussian kernel is a product over axes. Each axis gets the kernel's leading eigenfunctions on the fitted
    interval, and a row holds the coefficients of those products that matter. What a new, larger shape has outside them
    goes into the last columns, which are zero for the fitted shapes. So its distances hold to every fitted shape, and
    to the others of the same call.

    Parameters
    ----------
    bandwidth
        λ in exp(-d²/λ²), in the shapes' unit. None for the paper's rule: see `paper_bandwidth`.
    tolerance
        The relative error allowed in distances.

    Attributes
    ----------
    bandwidth_
        The λ in use.

    Examples
    --------
    >>> square = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])
    >>> rows = mt.CurrentsEmbedding(1.0).fit_transform([square, 2 * square])
    >>> bool(np.isclose(np.linalg.norm(rows[0] - rows[1]), mt.currents_distance(square, 2 * square, 1.0), rtol=1e-3))
    True
    """

    def __init__(self, bandwidth: float | None = None, tolerance: float = 1e-4) -> None:
        self.bandwidth = bandwidth
        self.tolerance = tolerance

    def fit(self, shapes: Sequence[Shape | Current | Field], y: None = None) -> Self:
        self._fit(_described(shapes))
        return self

    def fit_transform(self, shapes: Sequence[Shape | Current | Field], y: None = None) -> np.ndarray:
        described = _described(shapes)
        self._fit(described)
        return self._rows(described)

    def transform(self, shapes: Sequence[Shape | Current | Field]) -> np.ndarray:
        return self._rows(_described(shapes))

    def _fit(self, shapes: list[Current | Field]) -> None:
        currents = (shape for shape in shapes if isinstance(shape, Current))
        self.bandwidth_ = paper_bandwidth(currents) if self.bandwidth is None else float(self.bandwidth)
        # A closed shape that is small against λ all but cancels itself, which takes more digits still.
        extents = [np.ptp(shape.bounds, axis=0).max() for shape in shapes if isinstance(shape, Current)]
        lattice = lattice_for(self.bandwidth_, self.tolerance)
        lattice = Lattice(
            self.bandwidth_, max(lattice.accuracy * min([1, *(np.array(extents) / self.bandwidth_ / 2)]) ** 3, 1e-14)
        )
        self.accuracy_ = lattice.accuracy
        corners = np.concatenate([shape.bounds for shape in shapes])
        margin = _MARGIN * np.ptp(corners, axis=0)
        self.box_ = np.array([corners.min(axis=0) - margin, corners.max(axis=0) + margin])
        lattice.check_size(self.box_[1] - self.box_[0])
        self.corner_ = np.floor(self.box_[0] / lattice.step).astype(np.int64) - lattice.reach

        self.bases_, strengths = [], []
        for first, (low, high) in zip(self.corner_, self.box_.T, strict=True):
            nodes = np.arange(first, int(np.floor(high / lattice.step)) + lattice.reach + 2)
            samples = lattice.weights(np.linspace(low, high, 3 * len(nodes)), nodes)
            _, singular, basis = np.linalg.svd(samples, full_matrices=False)
            strength = (singular / singular[0]) ** 2
            self.bases_.append(basis[strength > lattice.accuracy / 20].T.copy())
            strengths.append(strength[strength > lattice.accuracy / 20])
        self.kept_ = reduce(np.multiply.outer, strengths) > lattice.accuracy / 20
        self._check_memory(shapes)

    def _check_memory(self, shapes: list[Current | Field]) -> int:
        """The rows' width."""
        n_rows, width = len(shapes), int(self.kept_.sum()) * _components(shapes[0]) + _SPARE_COLUMNS
        if 8 * n_rows * width > MOST_BYTES:
            enough = self.bandwidth_ * (8 * n_rows * width / MOST_BYTES) ** (1 / len(self.bases_)) * 1.2
            raise SettingsError(
                f"a bandwidth of {self.bandwidth_:g} is too small for {n_rows:,} shapes: their rows would take "
                f"{8 * n_rows * width / 1e9:,.0f} GB of memory; use {enough:.3g} or more"
            )
        return width

    def _rows(self, shapes: list[Current | Field]) -> np.ndarray:
        lattice = Lattice(self.bandwidth_, self.accuracy_)
        rows = np.zeros((len(shapes), self._check_memory(shapes)))
        outsiders: dict[int, Field] = {}
        for row, shape in enumerate(shapes):
            field = shape if isinstance(shape, Field) else lattice.field(shape)
            if len(field.corner) != len(self.bases_):
                raise InputError("outlines and surfaces cannot be embedded together")
            low, high = field.overlap(self.corner_, tuple(map(len, self.bases_)))
            coefficients = field.window(low, high)
            for basis, start, end in zip(self.bases_, low - self.corner_, high - self.corner_, strict=True):
                coefficients = (
                    np.tensordot(coefficients, basis[start:end], (0, 0))
                    if end <= len(basis)
                    else np.zeros((*coefficients.shape[1:], basis.shape[1]))
                )
            rows[row, :-_SPARE_COLUMNS] = coefficients[:, self.kept_].ravel()
            if (field.bounds[0] < self.box_[0]).any() or (field.bounds[1] > self.box_[1]).any():
                outsiders[row] = field
        if outsiders:
            rows[list(outsiders), -_SPARE_COLUMNS:] = self._remainders(list(outsiders.values()), rows[list(outsiders)])
        return rows

    def _remainders(self, fields: list[Field], rows: np.ndarray) -> np.ndarray:
        """Coordinates for the part of each field that its row lacks."""
        exact = np.array([[first.dot(second) for second in fields] for first in fields])
        variances, axes = np.linalg.eigh(exact - rows @ rows.T)
        if variances[:-_SPARE_COLUMNS].sum() > 1e-3 * self.tolerance * np.diag(exact).mean():
            raise InputError(
                f"{len(fields)} shapes reach far outside the fitted ones, too many to hold the tolerance among them; "
                f"transform at most {_SPARE_COLUMNS} at a time, or fit on them too"
            )
        remainders = (axes * np.sqrt(np.maximum(variances, 0)))[:, ::-1][:, :_SPARE_COLUMNS]
        return np.pad(remainders, ((0, 0), (0, _SPARE_COLUMNS - remainders.shape[1])))


def _described(shapes: Iterable[Shape | Current | Field]) -> list[Current | Field]:
    described = [shape if isinstance(shape, Field) else Current.of(shape) for shape in shapes]
    if len({(shape.bounds.shape, _components(shape)) for shape in described}) != 1:
        raise InputError(UNLIKE)
    return described


def _components(shape: Current | Field) -> int:
    return (shape.values if isinstance(shape, Field) else shape.vectors).shape[-1]
