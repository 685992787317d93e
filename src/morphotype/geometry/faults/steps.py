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
OF_THE_TRUNK = np.append(
    np.where(_DIRECTIONS[:, 1] < -0.4, 0.7, 1), [1.2, 1.2]
)  # a belly overhangs where a seat juts out


def steps_along(points: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For a tube's points [n, 3], which runs along the last axis: each point's slice [n], and each slice's step.

    A step is the size of the best pattern, less what that leaves unexplained, times the pattern's weight.
    """
    slices = ((points[:, 2] - points[:, 2].min()) / _SLICE).astype(np.int64)
    count, margin = slices.max() + 1, _BESIDE + _ACROSS // 2 + 1
    reaches = np.pad(_reaches(points, slices, _DIRECTIONS), ((margin, margin + 1), (0, 0)), constant_values=np.nan)
    reaches = np.sort([reaches[:-2], reaches[1:-1], reaches[2:]], axis=0)[1]  # a median keeps steps and drops spikes
    far_under, under, over, far_over = (reaches[at : at + count] for at in np.cumsum([0, _BESIDE, _ACROSS, _BESIDE]))
    steps = np.nan_to_num(over - under - (far_over - over + under - far_under) * _ACROSS / (2 * _BESIDE))
    sizes = steps @ _PATTERNS.T * 2 / len(_ANGLES)
    left_over = np.sqrt(np.maximum((steps**2).mean(axis=1, keepdims=True) - sizes**2 / 2, 0))
    return slices, ((sizes - left_over) * weights).max(axis=1)


@kernel
def _reaches(points: np.ndarray, slices: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """[slices, directions] how far each slice reaches; NaN if it is empty."""
    reaches = np.full((slices.max() + 1, len(directions)), np.nan)
    for i in range(len(points)):
        for k in range(len(directions)):
            reach = points[i, 0] * directions[k, 0] + points[i, 1] * directions[k, 1]
            if not reach <= reaches[slices[i], k]:
                reaches[slices[i], k] = reach
    return reaches
