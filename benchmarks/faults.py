"""Synthetic faults to plant in framed bodies (mm). Each takes a scan and a random generator."""

import numpy as np
from scipy.spatial.transform import Rotation

from morphotype import Scan
from morphotype.geometry.surface import centres_and_normals, outward_surface
from morphotype.geometry.trunk import body_profile


def _site(scan, random):
    """A point anywhere on the surface, by area, with its normal."""
    mesh = outward_surface(scan).scan
    centres, normals = centres_and_normals(mesh.vertices, mesh.faces)
    areas = np.linalg.norm(normals, axis=1)
    face = random.choice(len(areas), p=areas / areas.sum())
    return centres[face], normals[face] / areas[face]


def _falloff(scan, centre, radius):
    return np.cos(np.pi / 2 * np.minimum(np.linalg.norm(scan.vertices - centre, axis=1) / radius, 1))[:, None] ** 2


def _moved(scan, shift):
    return Scan(scan.vertices + shift, scan.faces)


def _level_direction(random):
    angle = random.uniform(0, 2 * np.pi)
    return np.array([np.cos(angle), np.sin(angle), 0])


def _limb(scan, random):
    x, _, z = scan.vertices.T / scan.extent[2]
    side, on_arm = x * random.choice([-1, 1]) > 0, body_profile(scan).is_arm(scan.vertices)
    return side & (
        on_arm & (z < random.uniform(0.58, 0.68))
        if random.random() < 0.5
        else ~on_arm & (z < random.uniform(0.15, 0.35))
    )


def dent(scan, random, sign=-1):
    centre, normal = _site(scan, random)
    return _moved(scan, sign * random.uniform(20, 40) * normal * _falloff(scan, centre, random.uniform(45, 100)))


def bump(scan, random):
    return dent(scan, random, 1)


def spike(scan, random):
    centre, normal = _site(scan, random)
    distances = np.linalg.norm(scan.vertices - centre, axis=1)
    return _moved(scan, np.outer(distances == distances.min(), normal) * random.uniform(20, 80))


def hole(scan, random):
    centre, _ = _site(scan, random)
    gone = np.linalg.norm(scan.vertices[scan.faces].mean(axis=1) - centre, axis=1) < random.uniform(12, 60)
    return Scan(scan.vertices, scan.faces[~gone])


def rough_patch(scan, random):
    near = _falloff(scan, _site(scan, random)[0], random.uniform(60, 150)) > 0.01
    return _moved(scan, near * random.normal(0, random.uniform(4, 8), scan.vertices.shape))


def noise(scan, random):
    return _moved(scan, random.normal(0, random.uniform(2, 5), scan.vertices.shape))


def seam(scan, random):
    above = scan.vertices[:, 2] > random.uniform(0.15, 0.8) * scan.extent[2]
    return _moved(scan, np.outer(above, _level_direction(random)) * random.uniform(20, 40))


def twist(scan, random):
    above = scan.vertices[:, 2:] > random.uniform(0.3, 0.75) * scan.extent[2]
    turned = Rotation.from_euler("z", random.uniform(10, 20), degrees=True).apply(scan.vertices)
    return Scan(np.where(above, turned, scan.vertices), scan.faces)


def collapsed_limb(scan, random):
    limb = _limb(scan, random)
    heights = np.vander(scan.vertices[limb, 2] / 1000, 3)
    vertices = scan.vertices.copy()
    vertices[limb] += random.uniform(0.5, 0.9) * (
        heights @ np.linalg.lstsq(heights, vertices[limb])[0] - vertices[limb]
    )
    return Scan(vertices, scan.faces)


def missing_limb(scan, random):
    return scan.keeping(~_limb(scan, random))


def leaning(scan, random):
    above_hips = np.maximum(scan.vertices[:, 2] - 0.5 * scan.extent[2], 0)
    return _moved(scan, np.outer(above_hips, _level_direction(random)) * random.uniform(0.25, 0.45))


FAULTS = (dent, bump, spike, hole, rough_patch, noise, seam, twist, collapsed_limb, missing_limb, leaning)
