"""Limbs, levels, landmarks and lines, marked once on the model's average adult. Its vertices carry them to anyone.

Coordinates are fractions of that adult's stature: x to the left, y to the back, z up. Levels are the medians of the
ANSUR surveys.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise

import numpy as np

from morphotype.bundled import bundled_arrays
from morphotype.geometry.model.model import bundled_model
from morphotype.geometry.scan import Scan

SIDES = {"left": 1, "right": -1}

# Each is the vertex nearest to this place, on the left.
_LANDMARKS = {
    "nape": (0, 0.02, 0.86),
    "side neck": (0.04, -0.008, 0.856),
    "behind neck": (0.026, 0.011, 0.86),
    "collarbone": (0.023, -0.034, 0.84),
    "elbow": (0.208, 0.003, 0.675),
    "wrist": (0.285, -0.03, 0.55),
    "throat": (0, -0.046, 0.826),
    "shoulder": (0.111, -0.008, 0.829),
    "back armpit": (0.112, 0.028, 0.785),
    "between blades": (0, 0.045, 0.785),
    "small of back": (0, 0.025, 0.64),
    "seat": (0, 0.06, 0.53),
    "crotch": (0, -0.015, 0.473),
    "pubis": (0, -0.065, 0.52),
    "stomach": (0, -0.08, 0.68),
    "bust": (0.058, -0.09, 0.725),
}
_BOTTOMS = {"head": 0.875, "neck": 0.835, "chest": 0.68, "abdomen": 0.565, "hips": 0.47}
_BOTTOMS |= {"thigh": 0.32, "knee": 0.25, "calf": 0.09, "ankle": 0.05, "foot": -1}
_BACKS = {"chest": "upper back", "abdomen": "lower back", "hips": "back of the hips"}
_ARMPIT = (0.098, -0.008, 0.745)
_OFF_CENTRE = 0.02  # a class farther from the middle is said to be on one side
_LEVEL_BAND = 0.006  # about an edge of the mesh, so that a ring is closed
_ANCHOR_GAP = 0.013  # a tape spans what is narrower
_MOSTLY_ARM = 0.75  # of a class's vertices; with fewer it spans the gap to the trunk


@dataclass(frozen=True)
class Line:
    """Points on edges of the mesh: so many `shares` [k] of the way along the `edges` [k, 2]."""

    edges: np.ndarray
    shares: np.ndarray

    def on(self, vertices: np.ndarray) -> np.ndarray:
        start, end = vertices[self.edges.T]
        return start + self.shares[:, None] * (end - start)


class Anatomy:
    """Masks are [v]. A `side` is 1 for the subject's left, and -1 for the right."""

    def __init__(self) -> None:
        self.model, arrays = bundled_model("body"), bundled_arrays("body_model")
        self.adult, self.mirror = arrays["adult"], arrays["mirror"]
        self.x, self.y, self.z = self.adult.T
        self.arm_shares = self.model.share_of("shoulder")
        self.is_arm = self.arm_shares > 0.5
        self.is_hand = self.model.share_of("wrist") > 0.5
        self.is_head = (self.z > _BOTTOMS["head"]) | (self.model.share_of("head") > 0.5)
        self.is_shape = ~self.is_head & ~self.is_hand  # hair and gestures are no part of anyone's shape
        self.is_leg = ~self.is_arm & (self.z < _BOTTOMS["hips"])
        self.is_torso = ~self.is_arm & (self.z > 0.49) & (self.z < 0.8)
        self.is_between_legs = (abs(self.x) < 0.045) & (self.z > 0.3) & (self.z < 0.53)
        self.is_foot = self.z < _BOTTOMS["ankle"]
        self.is_sole = self.is_foot & (self.model.normals[:, 2] < -0.5)
        self.along_foot = (self.y[self.is_foot].max() - self.y) / np.ptp(
            self.y[self.is_foot]
        )  # from 0 at the heel to 1
        armpits = np.linalg.norm(np.column_stack([abs(self.x), self.y, self.z]) - _ARMPIT, axis=1)
        self.is_blind_spot = self.is_sole | (self.is_between_legs & (self.z > 0.43) & (abs(self.y + 0.01) < 0.045))
        self.is_blind_spot |= (armpits < 0.03) | (self.z > 0.985)
        self.is_scalp = self.is_head & ((self.z > 0.95) | (self.y > -0.01))
        self.may_be_under_hair = self.is_scalp | ((self.z > 0.72) & (self.y > 0) & (abs(self.x) < 0.06))

    @cache  # noqa: B019 (there is one anatomy)
    def landmark(self, name: str, side: int = 1) -> int:
        distances = np.linalg.norm(self.adult - _LANDMARKS[name], axis=1)
        vertex = int(np.argmin(distances + (self.x != 0 if _LANDMARKS[name][0] == 0 else 0)))
        return vertex if side > 0 else int(self.mirror[vertex])

    @cache  # noqa: B019
    def level(self, height: float, half_width: float = 1.0) -> np.ndarray:
        """Vertices around the trunk, the head or the legs at this height."""
        return np.flatnonzero(~self.is_arm & (abs(self.z - height) < _LEVEL_BAND) & (abs(self.x) < half_width))

    @cache  # noqa: B019
    def piece(self, name: str, side: int) -> tuple[np.ndarray, np.ndarray]:
        """The vertices of a part that tapes go around, and its faces among them."""
        x, z, is_arm = abs(self.x), self.z, self.is_arm
        wanted = {
            "trunk": ~is_arm & (z > 0.4) & (z < 0.81),
            "leg": ~is_arm & (z < 0.52),
            "neck": (x < 0.07) & (z > 0.79) & (z < 0.92),
            "head": z > 0.91,
            "upper arm": is_arm & (z > 0.62),
            "forearm": is_arm & (z < 0.66),
        }[name] & (side * self.x >= 0)
        return np.flatnonzero(wanted), Scan(self.adult, self.model.faces).keeping(wanted).triangles

    @cache  # noqa: B019
    def line(self, *stops: int) -> Line:
        """Over the skin from vertex to vertex."""
        arcs = [self._arc(start, end) for start, end in pairwise(stops)]
        edges = [each for arc in arcs for each in arc.edges] + [(stops[-1],) * 2]
        return Line(np.array(edges), np.concatenate([*(arc.shares for arc in arcs), [0]]))

    def _arc(self, start: int, end: int) -> Line:
        """Without its end. It lies in the plane that stands upright on the skin."""
        offsets, normals = self.adult - self.adult[start], self.model.normals
        chord, outwards = offsets[end], normals[start] + normals[end]
        distances = offsets @ np.cross(chord, outwards) + 1e-9
        edges = self.model.edges
        edges = edges[(distances[edges[:, 0]] > 0) & (distances[edges[:, 1]] <= 0)]
        shares = distances[edges[:, 0]] / (distances[edges[:, 0]] - distances[edges[:, 1]])
        points = Line(edges, shares).on(offsets)
        is_near = np.linalg.norm(points - chord / 2, axis=1) < 0.52 * np.linalg.norm(chord)
        is_near &= points @ outwards > (points @ chord) * (chord @ outwards) / (chord @ chord) - 0.015
        rows = np.flatnonzero(is_near & (normals[edges[:, 0]] @ outwards > 0))
        count = max(round(np.linalg.norm(chord) / _ANCHOR_GAP), 2)
        along = points[rows] @ chord / (chord @ chord)
        rows = rows[abs(along - np.arange(1, count)[:, None] / count).argmin(axis=1)]
        return Line(np.vstack([(start, start), edges[rows]]), np.append(0, shares[rows]))

    @cached_property
    def regions(self) -> np.ndarray:
        """[v] such as `chest` or `forearm`."""
        names = np.select([self.z > bottom for bottom in _BOTTOMS.values()], list(_BOTTOMS), "").astype(object)
        names[self.is_head] = "head"
        names[(names == "neck") & (abs(self.x) > 0.05) | (self.z > 0.8) & (abs(self.x) > 0.07)] = "shoulder"
        names[self.is_arm & (self.z < 0.79)] = "upper arm"
        names[self.model.share_of("elbow") > 0.5] = "forearm"
        names[self.is_hand] = "hand"
        return names

    @cache  # noqa: B019
    def region(self, name: str) -> np.ndarray:
        return self.regions == name

    @cached_property
    def limb_ends(self) -> dict[str, np.ndarray]:
        """The vertices of the `head`, and of each side's `arm`, `leg` and `foot`. An arm is its forearm, and a leg its calf."""
        ends = {"head": np.flatnonzero(self.is_head)}
        for side, sign in SIDES.items():
            for region, name in (("forearm", "arm"), ("calf", "leg"), ("foot", "foot")):
                ends[f"{side} {name}"] = np.flatnonzero(self.region(region) & (sign * self.x > 0) & ~self.is_sole)
        return ends

    def name_ring(self, vertices: np.ndarray) -> str:
        """For a ring of vertices around the trunk or a limb, such as `waist` or `left calf`."""
        middle = vertices[np.argsort(self.z[vertices])[len(vertices) // 2]]
        region, x = self.regions[middle], self.x[vertices]
        if x.min() < 0 < x.max() and not self.is_arm[middle]:
            return {"abdomen": "waist", "thigh": "thighs", "shoulder": "shoulders"}.get(region, region)
        return self.name_place(middle)

    def name_outline(self, vertices: np.ndarray) -> str:
        """For the loop or the cavity that some vertices outline, such as `left calf` or `between the legs`."""
        on_arm, x, regions = self.is_arm[vertices], self.x[vertices], self.regions[vertices]
        if on_arm.any() and np.ptp(np.sign(x)) == 0:
            side = "left" if x[0] > 0 else "right"
            return f"{side} arm" if on_arm.mean() >= _MOSTLY_ARM else f"between the {side} arm and the trunk"
        region, middle = Counter(regions).most_common(1)[0][0], (x.min() + x.max()) / 2
        side, by_height = "left" if middle > 0 else "right", regions[np.argsort(self.z[vertices])]
        if self.is_leg[vertices].mean() <= 0.5:
            return f"{region}, {side} side" if abs(middle) > _OFF_CENTRE and region != "head" else region
        if x.min() >= 0 or x.max() <= 0 or abs(middle) > 2 * _OFF_CENTRE:
            return f"{side} {region}"
        lowest, highest = by_height[[0, -1]]
        return f"between the legs, {f'at the {region}' if lowest == highest else f'{lowest} to {highest}'}"

    def name_place(self, vertex: int) -> str:
        """Such as `left calf` or `front of the chest`."""
        region, side = self.regions[vertex], "left" if self.x[vertex] > 0 else "right"
        if region not in ("head", "neck", *_BACKS):
            return f"{side} {region}"
        across, back = self.model.normals[vertex, :2]
        if abs(across) > 1.5 * abs(back) and abs(self.x[vertex]) > (0.065 if region in _BACKS else 0):
            return f"{side} side of the {region}"
        is_behind = self.y[vertex] > -0.015 - 0.01 * (region == "head")
        return _BACKS.get(region, f"back of the {region}") if is_behind else f"front of the {region}"


@cache
def anatomy() -> Anatomy:
    return Anatomy()
