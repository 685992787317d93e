"""Ways to present one scan differently."""

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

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
