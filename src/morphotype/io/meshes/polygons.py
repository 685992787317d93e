"""From a file's polygons, strips or loose corners to triangles."""

import numpy as np

Arrays = tuple[np.ndarray, np.ndarray | None]
"""Vertices [n, 3], and triangles [m, 3] or None for a point cloud."""

CUT_OFF = "the file is cut off; copy or export it again"


def _triangles_of(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each triangle of some fans or strips: where its own starts among the corners, and its number in that."""
    counts = np.maximum(sizes - 2, 0)
    return np.repeat(np.cumsum(sizes) - sizes, counts), np.arange(counts.sum()) - np.repeat(
        np.cumsum(counts) - counts, counts
    )


def triangulated(vertices: np.ndarray, corners: np.ndarray, sizes: np.ndarray) -> Arrays:
    """Split each polygon into a fan. `corners` are those of all in one list, and `sizes` their counts."""
    if not len(sizes):
        return vertices, None
    if (sizes == 3).all():
        return vertices, corners.reshape(-1, 3)
    hubs, steps = _triangles_of(sizes)
    return vertices, corners[np.column_stack([hubs, hubs + steps + 1, hubs + steps + 2])]


def with_strips(mesh: Arrays, corners: np.ndarray, sizes: np.ndarray) -> Arrays:
    if not len(sizes):
        return mesh
    starts, steps = _triangles_of(sizes)
    faces = corners[(starts + steps)[:, None] + np.where(steps[:, None] % 2, [1, 0, 2], [0, 1, 2])]
    faces = with_three_corners(faces)  # strips are joined by triangles of no area
    return mesh[0], faces if mesh[1] is None else np.vstack([mesh[1], faces])


def with_three_corners(faces: np.ndarray) -> np.ndarray:
    """Without the triangles that name a vertex twice."""
    return faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]


def from_polygons(vertices: np.ndarray, polygons: np.ndarray | list | None) -> Arrays:
    if polygons is None or not len(polygons):
        return vertices, None
    if isinstance(polygons, np.ndarray) and polygons.ndim == 2:
        return triangulated(vertices, polygons.ravel(), np.full(len(polygons), polygons.shape[1]))
    return triangulated(vertices, np.concatenate(polygons), np.array([len(polygon) for polygon in polygons]))


def weld(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct points among `corners` [n, 3], in order of first use, and each corner's row [n] in them."""
    import pandas as pd

    table = pd.DataFrame(corners + 0.0)  # adding zero makes -0.0 equal to 0.0
    labels = table.groupby([0, 1, 2], sort=False, dropna=False).ngroup().to_numpy()
    vertices = np.empty((labels.max(initial=-1) + 1, 3))
    vertices[labels] = corners
    return vertices, labels
