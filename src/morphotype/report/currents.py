"""A current's vectors, drawn."""

from typing import Any

import numpy as np

from morphotype.report.charts import INK, PALETTE, Chart, chart, numbers, trace
from morphotype.spaces.currents.exact import Current, Shape

_MOST_VECTORS = 1500
_LENGTH = 0.04  # of the shape's extent, for the median vector of a surface


def current_chart(current: Current) -> Chart:
    """Each vector from its centre. A curve's are to scale; a surface's, which are areas, are in proportion."""
    rows = np.unique(np.linspace(0, len(current.centres) - 1, _MOST_VECTORS).astype(int))
    centres, vectors = current.centres[rows], current.vectors[rows]
    if vectors.shape[1] != centres.shape[1]:  # points have weights, and no direction
        vectors = np.zeros_like(centres)
    elif centres.shape[1] == 3 and (usual := np.median(np.linalg.norm(vectors, axis=1))):
        vectors = vectors * _LENGTH * np.ptp(centres, axis=0).max() / usual
    lines = np.stack([centres, centres + vectors, np.full_like(centres, np.nan)], axis=1).reshape(-1, centres.shape[1])
    traces = [
        trace(lines[:, 0], lines[:, 1], PALETTE[0], hoverinfo="skip"),
        trace(centres[:, 0], centres[:, 1], INK, "markers", marker={"color": INK, "size": 2}),
    ]
    if centres.shape[1] == 2:
        return chart(traces, "", "", 420, yaxis={"scaleanchor": "x"})
    solid = [
        each | {"type": "scatter3d", "z": numbers(own[:, 2])}
        for each, own in zip(traces, (lines, centres), strict=True)
    ]
    return chart(solid, "", "", 520, scene={"aspectmode": "data"})


def plot_current(shape: Shape | Current) -> Any:
    """Draw the centres and vectors that stand for a shape in the currents space.

    Returns
    -------
    plotly.graph_objects.Figure
        In 2D or 3D, as the shape is.

    Examples
    --------
    >>> square = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])
    >>> len(mt.plot_current(square).data[1].x)
    4
    """
    from plotly.graph_objects import Figure

    return Figure(current_chart(Current.of(shape)))
