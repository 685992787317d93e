"""Names for places on a framed body. Left and right are the subject's own."""

from collections import Counter

import numpy as np

from morphotype.geometry.trunk import Profile

# Each region's top, as a fraction of stature.
_LEG = {"foot": 0.05, "ankle": 0.10, "calf": 0.25, "knee": 0.32, "thigh": 0.46}
_TRUNK = {"hips": 0.56, "abdomen": 0.68, "chest": 0.83, "neck": 0.87, "head": np.inf}
_OFF_CENTRE = 0.02


def region_at(height: float) -> str:
    """For a fraction of stature."""
    return next(name for name, top in (_LEG | _TRUNK).items() if height <= top)


def name_place(points: np.ndarray, profile: Profile) -> str:
    """Words for the place that some points on the body [k, 3] outline, such as `left calf` or `between the legs`."""
    regions = np.array([region_at(height) for height in points[:, 2] / profile.stature])
    on_arm = profile.is_arm(points) & ~np.isin(regions, ("neck", "head"))
    on_left = points[:, 0] > 0
    if on_arm.any():
        side = "left" if on_left[on_arm].mean() > 0.5 else "right"
        return f"{side} arm" if on_arm.mean() >= 0.75 else f"between the {side} arm and the trunk"

    region = str(Counter(regions).most_common(1)[0][0])
    middle = (points[:, 0].min() + points[:, 0].max()) / 2 / profile.stature
    side = "left" if middle > 0 else "right"
    if region in _LEG:
        if on_left.all() or not on_left.any() or abs(middle) > 2 * _OFF_CENTRE:
            return f"{side} {region}"
        lowest, highest = regions[points[:, 2].argmin()], regions[points[:, 2].argmax()]
        return f"between the legs, {f'at the {region}' if lowest == highest else f'{lowest} to {highest}'}"
    return f"{region}, {side} side" if abs(middle) > _OFF_CENTRE and region != "head" else region
