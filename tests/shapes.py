"""Ways to present one scan differently."""

import numpy as np
import trimesh
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from benchmarks.simulator import in_pose
from morphotype import Scan, frame_body
from morphotype.geometry.body.anatomy import anatomy
from morphotype.geometry.body.framing import find_framed
from tests.remembering import remembering

ONTO_AXIS = {
    "+z": (0, 0, 0),
    "-z": (180, 0, 0),
    "+y": (-90, 0, 0),
    "-y": (90, 0, 0),
    "+x": (0, 90, 0),
    "-x": (0, -90, 0),
}


def posed(scan, up="+z", turn=0.0, scale=1.0, shift=(0, 0, 0)):
    rotation = Rotation.from_euler("xyz", ONTO_AXIS[up], degrees=True) * Rotation.from_euler("z", turn, degrees=True)
    return Scan(scan.vertices @ rotation.as_matrix().T * scale + shift, scan.faces)


def shuffled(scan):
    order = np.random.default_rng(0).permutation(len(scan.vertices))
    return Scan(scan.vertices[order], None if scan.faces is None else np.argsort(order)[scan.faces][::-1])


def subdivided(scan):
    return Scan(*trimesh.remesh.subdivide(scan.vertices, scan.faces))


def as_trimesh(scan):
    return trimesh.Trimesh(scan.vertices, scan.faces, process=False)


def cloud(scan, count):
    return Scan(trimesh.sample.sample_surface(as_trimesh(scan), count, seed=0)[0])


_frame_of = remembering(frame_body)


def framed(scan):
    return _frame_of(scan).apply(scan)


def on_a_floor(points, seed, platform=0.0, noise=0.0):
    """Framed points in mm with a floor, perhaps a platform, and some debris; turned at random, in metres."""
    random = np.random.default_rng(seed)
    size = np.ptp(points, axis=0).max()
    middle = points.mean(axis=0) * [1, 1, 0]
    ground = middle + random.uniform(-0.6 * size, 0.6 * size, (len(points) // 2, 3)) * [1, 1, 0]
    ground[np.linalg.norm(ground - middle, axis=1) > 0.33 * size, 2] = -platform
    debris = np.vstack(
        [middle + size * (np.array([0.55, 0.5, 0.8]) + random.normal(0, 0.01, (50, 3))), [0, 40 * size, size]]
    )
    scene = np.vstack([points, ground + random.normal(0, noise, ground.shape), debris])
    return Scan(Rotation.random(random_state=seed).apply(scene) / 1000)


def in_t_pose(body):
    """A framed body with its arms lifted by 58°."""
    return in_pose(body, {"left shoulder": (0, -58, 0), "right shoulder": (0, 58, 0)})


def joined(*meshes):
    return Scan(
        *trimesh.util.append_faces(
            [np.array(each.vertices) for each in meshes], [np.array(each.faces) for each in meshes]
        )
    )


def on_a_plate(body, radius, height, behind=0.0):
    """A framed body on a disc whose middle is so far behind its feet."""
    feet = body.points[body.points[:, 2] < 40]
    middle = (feet.min(axis=0) + feet.max(axis=0))[:2] / 2 + [0, behind]
    return joined(
        body, trimesh.creation.cylinder(radius, height, sections=48).apply_translation([*middle, -height / 2])
    )


def with_bun(body, radius, offset):
    """A ball of hair near the crown, and no scalp under it."""
    vertices, crown = body.vertices.copy(), body.points[body.points[:, 2].argmax()]
    middle, on_head = crown - [0, 0, 95], vertices[:, 2] > crown[2] - 110
    ball, rays = crown + offset - middle, vertices[on_head] - middle
    lengths = np.linalg.norm(rays, axis=1)
    along = rays @ ball / lengths
    inside = along**2 - ball @ ball + radius**2
    reach = np.where(inside > 0, np.maximum(lengths, along + np.sqrt(abs(inside))), lengths)
    vertices[on_head] = middle + rays * (reach / lengths)[:, None]
    return Scan(vertices, body.faces)


def in_loose_clothes(body, top, hem, flare):
    """A framed body in a tube of cloth that hangs from one share of its stature to another, and hides what is in it."""
    fit, stature = find_framed(body).fit, body.extent[2]
    skin, angles = fit.vertices[~anatomy().is_arm], np.linspace(0, 2 * np.pi, 96, endpoint=False)
    ways, middle = (
        np.column_stack([np.cos(angles), np.sin(angles)]),
        skin[abs(skin[:, 2] - stature / 2) < 20, :2].mean(axis=0),
    )
    heights, radii, rings = np.arange(top * stature, hem * stature, -12.0), np.zeros(96), []
    for height in heights:
        sides = ConvexHull(np.vstack([skin[abs(skin[:, 2] - height) < 10, :2] - middle, 5 * ways])).equations
        radii = np.maximum(radii + 12 * flare, (-sides[:, 2] / np.maximum(ways @ sides[:, :2].T, 1e-9)).min(axis=1) + 3)
        rings.append(np.column_stack([middle + ways * radii[:, None], np.full(96, height)]))
    own, following = (
        96 * np.arange(len(rings) - 1)[:, None] + each for each in (np.arange(96), np.roll(np.arange(96), -1))
    )
    faces = np.stack([own, own + 96, following, following, own + 96, following + 96], axis=2).reshape(-1, 3)
    is_bare = anatomy().is_arm[fit.owners(body.vertices)] | (
        abs(body.vertices[:, 2] - heights.mean()) > np.ptp(heights) / 2 - 8
    )
    return joined(body.keeping(is_bare), Scan(np.vstack(rings), faces))
