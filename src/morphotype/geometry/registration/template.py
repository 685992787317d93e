"""Templates, with the linear systems that every fit shares."""

from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from morphotype.geometry.relief import Smoother
from morphotype.geometry.scan import Scan


@dataclass(frozen=True, eq=False)
class Template:
    """A framed mesh, wound outwards, and the vertices that are its `landmarks`."""

    scan: Scan
    part: str
    landmarks: np.ndarray

    @cached_property
    def smoother(self) -> Smoother:
        return Smoother(self.scan.triangles, len(self.scan.vertices))

    @cached_property
    def _solvers(self) -> dict[float, Any]:
        return {}

    def solver(self, stiffness: float) -> Any:
        """Solves (I + stiffness × L) d = b, with L the mesh's graph Laplacian. No scan enters it, so it is kept."""
        if stiffness not in self._solvers:
            starts, neighbours = (array.astype(np.int64) for array in (self.smoother.starts, self.smoother.neighbours))
            adjacency = sparse.csr_matrix((np.ones(len(neighbours)), neighbours, starts))
            adjacency.resize((len(starts) - 1,) * 2)
            matrix = sparse.diags(1.0 + stiffness * np.diff(starts)) - stiffness * adjacency
            self._solvers[stiffness] = splu(matrix.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}).solve
        return self._solvers[stiffness]


@cache
def bundled_template(name: str) -> Template:
    """`body`, `child` or `foot`: the mean of the synthetic mannequins."""
    with files("morphotype").joinpath("data/templates.npz").open("rb") as file, np.load(file) as arrays:
        scan = Scan(arrays[f"{name}_vertices"], arrays[f"{name}_faces"])
        return Template(scan, "foot" if name == "foot" else "body", arrays.get(f"{name}_landmarks", np.empty(0, int)))
