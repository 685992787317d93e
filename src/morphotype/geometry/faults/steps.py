"""Where a person moved while the scanner swept past, a tube such as the trunk or a limb has a step right around it.

A fold of skin is a step too, but on one side only. Lengths are mm at the usual size.
"""

import numpy as np

from morphotype.compiled import kernel

_SLICE, _ACROSS, _BESIDE = 9.0, 3, 3  # a step is taken across so many slices, less the slope over so many on each side
_ANGLES = np.arange(12) * np.pi / 6
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
# How the reach in each direction changes with a shift in each direction, and with a twist either way.
_PATTERNS = np.vstack([np.cos(_ANGLES[:, None] - _ANGLES), np.sin(2 * _ANGLES), -np.sin(2 * _ANGLES)])
OF_A_LIMB = np.append(np.ones(12), [0, 0])
# A belly overhangs where a seat juts out.
OF_THE_TRUNK = np.append(np.where(_DIRECTIONS[:, 1] < -0.4, 0.7, 1), [1.2, 1.2])


def largest_step(
    points: np.ndarray, shares: np.ndarray, axes: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray]:
    """Along the last of a tube's `axes` [3, 3], which also scale it; and the rows of the points [n, 3] in that slice.

    Each point's `shares` [n] is how much a step counts there, or NaN if it is not on the tube. A step is the size of the
    best pattern, less what that leaves unexplained, times the pattern's weight.
    """
    slices, reaches, counted = _sliced(points, shares, axes, _DIRECTIONS)
    count, margin = len(reaches), _BESIDE + _ACROSS // 2 + 1
    reaches = np.vstack([np.full((margin, len(_ANGLES)), np.nan), reaches, np.full((margin + 1, len(_ANGLES)), np.nan)])
    reaches = np.sort([reaches[:-2], reaches[1:-1], reaches[2:]], axis=0)[1]  # a median keeps steps and drops spikes
    far_under, under, over, far_over = (reaches[at : at + count] for at in np.cumsum([0, _BESIDE, _ACROSS, _BESIDE]))
    steps = np.nan_to_num(over - under - (far_over - over + under - far_under) * _ACROSS / (2 * _BESIDE))
    sizes = steps @ _PATTERNS.T * 2 / len(_ANGLES)
    left_over = np.sqrt(np.maximum((steps**2).mean(axis=1, keepdims=True) - sizes**2 / 2, 0))
    scores = ((sizes - left_over) * weights).max(axis=1) * counted
    return float(scores.max()), np.flatnonzero(slices == scores.argmax())


@kernel
def _sliced(points: np.ndarray, shares: np.ndarray, axes: np.ndarray, directions: np.ndarray) -> tuple:
    """Each point's slice or -1; how far each slice reaches in each direction, or NaN; and its points' mean share."""
    turned, lowest, highest = np.empty((len(points), 3)), np.inf, -np.inf
    for i in range(len(points)):
        if not np.isnan(shares[i]):
            for k in range(3):
                turned[i, k] = points[i, 0] * axes[k, 0] + points[i, 1] * axes[k, 1] + points[i, 2] * axes[k, 2]
            lowest, highest = min(lowest, turned[i, 2]), max(highest, turned[i, 2])
    count = int(max(highest - lowest, 0) / _SLICE) + 1
    slices, reaches, sums, sizes = (
        np.full(len(points), -1),
        np.full((count, len(directions)), -np.inf),
        np.zeros(count),
        np.zeros(count),
    )
    for i in range(len(points)):
        if not np.isnan(shares[i]):
            slices[i] = own = int((turned[i, 2] - lowest) / _SLICE)
            sums[own], sizes[own] = sums[own] + shares[i], sizes[own] + 1
            for k in range(len(directions)):
                reaches[own, k] = max(
                    reaches[own, k], turned[i, 0] * directions[k, 0] + turned[i, 1] * directions[k, 1]
                )
    for own in range(count):
        if sizes[own]:
            sums[own] /= sizes[own]
        else:
            reaches[own] = np.nan
    return slices, reaches, sums
