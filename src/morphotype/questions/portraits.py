"""Pictures of chosen subjects."""

from collections.abc import Sequence

import numpy as np

from morphotype.cohort.cohort import MOST_LANDMARKS, Cohort
from morphotype.records.descriptors import Topology
from morphotype.records.likenesses import Drawn, Portrait
from morphotype.spaces.procrustes.shapes import best_rotations, preshapes


def portraits_of(data: Cohort, ids: Sequence[str], topology: Topology | None = None) -> dict[str, Portrait]:
    """By id, of those who may be drawn."""
    if data.coordinates:
        drawn = [subject for subject in ids if len(data.coordinates[subject]) <= MOST_LANDMARKS]
        return {subject: Portrait(_facing_viewer(data, subject)) for subject in drawn}
    records = data.records(ids, Drawn(topology, data.settings.keep_faces))
    return {subject: portrait for subject, portrait in records.items() if portrait}


def _facing_viewer(data: Cohort, subject: str) -> np.ndarray:
    """Aligned to the first specimen, which in 3D is seen from its broadest side."""
    first, own = preshapes([data.coordinates[data.readable[0]], data.coordinates[subject]])
    view = np.linalg.svd(first, full_matrices=False)[2][:2].T if first.shape[1] == 3 else np.eye(2)
    return own @ best_rotations(own.T @ first)[0] @ view
