"""Ways to present one scan differently."""

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from benchmarks.simulator import in_pose
from morphotype import Scan, frame_body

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


def framed(scan):
    return frame_body(scan).apply(scan)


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
