"""Non-rigid fitting with the three terms of Allen, Curless and Popović (2003): data, smoothness and landmarks.

Their smoothness is on an affine map per vertex, and ours on the displacement from a posed first guess. That makes each
step one solve with a matrix that is factorised once for all scans. A vertex without a match asks to stay where it is,
so holes are filled with the template's own shape, carried along by the rim.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial import KDTree

from morphotype.geometry.foot import CROP_HEIGHT, foot_length
from morphotype.geometry.registration.posing import EITHER, Skeleton, first_guess
from morphotype.geometry.registration.template import Template
from morphotype.geometry.sampling import even_points
from morphotype.geometry.scan import Scan
from morphotype.geometry.surface import centres_and_normals, outward_surface

# Stiffness, steps, the farthest match in edge lengths, and the share of points that look for one.
_SCHEDULE = ((100.0, 5, 10.0, 4), (15.0, 5, 5.0, 3), (2.0, 4, 3.0, 1), (0.3, 3, 2.0, 1), (0.05, 3, 1.2, 1))
_LEAST_AGREEMENT = 0.5  # of normals
_TARGET_POINTS = 60_000
_LANDMARK_PULL = 0.8
_ADRIFT = 0.05
_POOR = {"body": 0.0025, "foot": 0.005, "other": 0.005}  # RMS residual over size


@dataclass(frozen=True)
class Registration:
    """The template's `vertices` [v, 3] on the scan, and the distances from the scan's points to that surface, in its
    unit: below the crop for a foot, and without head and hands for a body."""

    vertices: np.ndarray
    mean: float
    rms: float
    largest: float
    is_poor: bool


@dataclass(frozen=True)
class _Target:
    points: np.ndarray
    normals: np.ndarray
    limbs: np.ndarray
    is_signed: bool
    gap: float  # between neighbouring points


_skeleton_of = cache(lambda template: Skeleton(template.scan))


def register(scan: Scan, template: Template, landmarks: np.ndarray | None = None) -> Registration:
    """Fit the template to a framed mesh or cloud. `landmarks` [k, 3] on the scan match `template.landmarks`."""
    own, skeleton = (_skeleton_of(template), Skeleton(scan)) if template.part == "body" else (None, None)
    rest = first_guess(template, scan, own, skeleton)
    target = _target(scan, skeleton, top=rest[:, 2].max() if template.part == "foot" else np.inf)
    limbs = own.limbs(template.scan.vertices) if own else np.zeros(len(rest), int)
    edge = float(
        np.median(np.linalg.norm(rest[template.scan.triangles[:, 0]] - rest[template.scan.triangles[:, 1]], axis=1))
    )
    tree, vertices = KDTree(target.points, balanced_tree=False, compact_nodes=False), rest

    for stiffness, steps, reach, stride in _SCHEDULE:
        solve = template.solver(stiffness)
        for step in range(steps):
            pulls = _pulls(template, vertices, limbs, target, tree, reach * edge, slice(step % stride, None, stride))
            vertices = rest + solve(vertices + pulls - rest)
            if landmarks is not None:
                vertices = _towards_landmarks(template, vertices, landmarks, stiffness)
        # What the stiff steps found is shape, not strain: the finer ones are smooth about it.
        rest = vertices
    return assess(Scan(vertices, template.scan.faces), scan, template.part, skeleton)


def _target(scan: Scan, skeleton: Skeleton | None, top: float) -> _Target:
    if scan.faces is None:
        points = even_points(scan, scan.extent.max() / 290) if len(scan.vertices) > _TARGET_POINTS else scan.vertices
        patches = points[KDTree(points).query(points, min(12, len(points)))[1]]
        offsets = patches - patches.mean(axis=1, keepdims=True)
        normals = np.linalg.eigh(offsets.swapaxes(1, 2) @ offsets)[1][:, :, 0]
        gap = float(np.quantile(np.linalg.norm(offsets, axis=2), 0.9))
    else:
        mesh = outward_surface(scan).scan
        points, normals = centres_and_normals(mesh.vertices, mesh.triangles)
        areas = np.linalg.norm(normals, axis=1)
        # Points at even steps of area, each at a place in its triangle that an even sequence gives.
        steps = np.arange(_TARGET_POINTS) + 0.5
        faces = np.searchsorted(np.cumsum(areas), steps * areas.sum() / _TARGET_POINTS)
        shares = np.sort(np.outer(steps, [0.7548776662, 0.5698402910]) % 1, axis=1)
        weights = np.diff(shares, axis=1, prepend=0, append=1)
        points = np.einsum("ij,ijk->ik", weights, mesh.vertices[mesh.triangles[faces]])
        normals, gap = normals[faces] / areas[faces, None], 2 * float(np.sqrt(areas.sum() / _TARGET_POINTS))
    kept = points[:, 2] <= top
    points, normals = points[kept], normals[kept]
    return _Target(
        points, normals, skeleton.limbs(points) if skeleton else np.zeros(len(points), int), scan.faces is not None, gap
    )


def _pulls(
    template: Template,
    vertices: np.ndarray,
    limbs: np.ndarray,
    target: _Target,
    tree: KDTree,
    reach: float,
    some: slice,
) -> np.ndarray:
    """[v, 3] where the data would move each vertex. The scan pulls too, or the template could cover only part of it."""
    normals, count = template.smoother.normals(vertices), len(vertices)
    own = np.arange(count)[some]
    theirs = np.arange(len(target.points))[:: max(1, len(target.points) // count)][some]
    nearest_theirs = tree.query(vertices[own], distance_upper_bound=reach)[1]
    nearest_own = KDTree(vertices, balanced_tree=False, compact_nodes=False).query(
        target.points[theirs], distance_upper_bound=reach
    )[1]
    from_template = np.arange(len(own) + len(theirs)) < len(own)
    own, theirs = np.concatenate([own, nearest_own]), np.concatenate([nearest_theirs, theirs])
    found = (own < count) & (theirs < len(target.points))
    own, theirs, from_template = own[found], theirs[found], from_template[found]

    offsets, their_normals = target.points[theirs] - vertices[own], target.normals[theirs]
    agreement = np.einsum("ij,ij->i", normals[own], their_normals)
    depths = np.einsum("ij,ij->i", offsets, their_normals)
    sideways = np.sqrt(np.maximum(np.einsum("ij,ij->i", offsets, offsets) - depths**2, 0))
    is_good = (agreement if target.is_signed else abs(agreement)) > _LEAST_AGREEMENT
    is_good &= (limbs[own] == target.limbs[theirs]) | (limbs[own] == EITHER) | (target.limbs[theirs] == EITHER)
    is_good &= ~from_template | (sideways < target.gap + 0.3 * abs(depths))  # or the match is the rim of a hole
    weights = is_good * np.where(from_template, 1.0, 0.5)
    total = np.bincount(own, weights, count)
    pulls = np.column_stack([np.bincount(own, weights * depths * axis, count) for axis in their_normals.T])
    return pulls / np.maximum(total, 0.5)[:, None] * min(some.step, 2)


def _towards_landmarks(template: Template, vertices: np.ndarray, landmarks: np.ndarray, stiffness: float) -> np.ndarray:
    """Add the smoothest field that takes the template's landmarks most of the way to the placed ones."""
    impulses = np.zeros((len(vertices), len(landmarks)))
    impulses[template.landmarks, np.arange(len(landmarks))] = 1
    solve = template.solver(max(stiffness, 15.0))
    fields = solve(solve(impulses))
    misses = landmarks - vertices[template.landmarks]
    return vertices + fields @ np.linalg.lstsq(fields[template.landmarks], _LANDMARK_PULL * misses)[0]


def distances_to(mesh: Scan, points: np.ndarray) -> np.ndarray:
    """From each point [n, 3] to the nearest of the triangles around it."""
    from trimesh.triangles import closest_point

    corners = mesh.vertices[mesh.triangles]
    nearby = KDTree(corners.mean(axis=1)).query(points, 4)[1]
    with np.errstate(divide="ignore", invalid="ignore"):  # a triangle may have no area
        return np.fmin.reduce(
            [np.linalg.norm(closest_point(corners[faces], points) - points, axis=1) for faces in nearby.T]
        )


def assess(fitted: Scan, scan: Scan, part: str, skeleton: Skeleton | None) -> Registration:
    points = scan.points
    size = foot_length(scan) if part == "foot" else scan.extent.max()
    if part == "foot":
        points = points[points[:, 2] <= CROP_HEIGHT * size]
    if skeleton:
        from_shoulder = np.linalg.norm(abs(points) / skeleton.stature - [0.1, 0, 0.81], axis=1)
        points = points[
            (points[:, 2] < 0.85 * skeleton.stature) & ~(skeleton.body.profile.is_arm(points) & (from_shoulder > 0.3))
        ]
    distances = distances_to(fitted, points[:: len(points) // 8000 + 1])
    rms = float(np.sqrt(np.mean(distances**2)))
    # A limb that has found nothing to lie on leaves no residual on the scan.
    is_adrift = (
        bool(skeleton)
        and np.mean(KDTree(scan.points, balanced_tree=False).query(fitted.vertices[::10])[0] > _ADRIFT * size) > 0.02
    )
    is_poor = bool(is_adrift or not rms <= _POOR[part] * size)
    return Registration(fitted.vertices, float(distances.mean()), rms, float(distances.max()), is_poor)
