"""Where a person moved while the scanner swept past, a tube such as the trunk or a limb has a step right around it.

A fold of skin is a step too, but on one side only; and at a hem the tube steps inwards all around.
"""

import numpy as np

from morphotype.geometry.body.tubes import ANGLES, DIRECTIONS, Tube

# How the reach in each direction changes with a shift in each direction, and with a twist either way.
_PATTERNS = np.vstack([np.cos(ANGLES[:, None] - ANGLES), np.sin(2 * ANGLES), -np.sin(2 * ANGLES)])
# How much each pattern counts. A limb is too round to show a twist. On the trunk, a belly overhangs where the seat juts
# out, which looks like a shift forwards.
_OF_A_LIMB = np.append(np.ones(len(ANGLES)), [0, 0])
_OF_THE_TRUNK = np.append(np.where(DIRECTIONS[:, 1] < -0.4, 0.7, 1), [1.2, 1.2])


def seam_sizes(tube: Tube, is_trunk: bool) -> np.ndarray:
    """[k] in mm for each slice: the size of the pattern that fits its step best, less what that leaves unexplained."""
    sizes = tube.steps @ _PATTERNS.T * 2 / len(ANGLES)
    left_over = np.sqrt(np.maximum((tube.steps**2).mean(axis=1, keepdims=True) - sizes**2 / 2, 0))
    return ((sizes - left_over) * (_OF_THE_TRUNK if is_trunk else _OF_A_LIMB)).max(axis=1)
