"""Write the bundled body and foot models, from the `anny` package (NAVER, Apache-2.0; MakeHuman's assets, CC0).

Users never run this. It needs `pip install anny torch libigl pymeshlab scikit-image shapely trimesh`, and a few minutes:

    python tools/distil_models.py src/morphotype/data

Each model is a mean and shape modes on an even mesh, in mm, at the part's usual size. The body
has joints that follow the shape, and skin weights. Nothing in them comes from a scan of anyone.
"""

import sys
from pathlib import Path

import anny
import igl
import numpy as np
import pymeshlab
import torch
import trimesh
from anny.shape_distribution import SimpleShapeDistribution
from scipy import ndimage, sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from skimage.measure import marching_cubes

STATURE, FOOT_LENGTH = 1700.0, 250.0
BODY_MODES, FOOT_MODES = 64, 32
MIRROR = np.array([-1.0, 1.0, 1.0])
ARM_OUT, ELBOW_BENT, LEG_OUT = np.radians([35, 10, 3])  # the standard stance
VOXEL, CLOSING, EYEBALL, EDGE = 3.0, 7.0, 17.0, 12.5
FEET_POSE = {"upperleg01": (0, 2.5, 0), "foot": (0, -2.5, 0)}  # that of the mannequins

# Each of our joints is the head of one of Anny's bones, and moves every bone below it that has no joint of its own.
TRUNK = {"pelvis": "root", "waist": "spine04", "chest": "spine02", "neck": "neck01", "head": "head"}
LIMBS = {"collar": "clavicle", "shoulder": "upperarm01", "elbow": "lowerarm01", "wrist": "wrist"}
LIMBS |= {"hip": "upperleg01", "knee": "lowerleg01", "ankle": "foot"}
BONE_ENDS = {"shoulder": "lowerarm01", "elbow": "wrist", "wrist": "finger3-1", "hip": "lowerleg01", "knee": "foot"}
# Anny's spine runs just under the skin. A real one bends about the bodies of its vertebrae, so many mm in front of that.
SPINE_DEPTHS = {"waist": 100, "chest": 100, "upper back": 100, "neck": 78}
BALL_OF_THE_FOOT = 0.73  # of its length, from the heel

# Anny's local changes, by how widely they are drawn. Those that a pose could imitate are left out.
GIRTHS = [
    "measure-waist-circ",
    "measure-hips-circ",
    "measure-bust-circ",
    "measure-underbust-circ",
    "measure-thigh-circ",
    "measure-calf-circ",
    "measure-neck-circ",
    "measure-upperarm-circ",
    "measure-knee-circ",
    "torso-scale-depth",
    "buttocks-volume",
    "upperarm-fat",
    "lowerarm-fat",
    "upperleg-fat",
    "lowerleg-fat",
    "neck-double",
]
_BY_WIDTH = {
    0.35: GIRTHS
    + [
        "measure-shoulder-dist",
        "measure-frontchest-dist",
        "measure-wrist-circ",
        "measure-ankle-circ",
        "torso-vshape",
        "stomach-pregnant",
        "stomach-tone",
        "pelvis-tone",
        "torso-muscle-pectoral",
        "torso-muscle-dorsi",
        "upperarm-shoulder-muscle",
        "upperarm-muscle",
        "lowerarm-muscle",
        "upperleg-muscle",
        "lowerleg-muscle",
        "breast-point",
        "breast-dist",
        "breast-volume-vert",
        "breast-trans",
        "hip-waist",
        "bulge",
        "head-fat",
        "chin-prominent",
        "chin-height",
        "head-back-scale-depth",
        "neck-back-scale-depth",
    ],
    0.2: [
        "measure-napetowaist-dist",
        "measure-waisttohip-dist",
        "measure-upperleg-height",
        "measure-lowerleg-height",
        "measure-upperarm-length",
        "measure-lowerarm-length",
        "measure-neck-height",
        "torso-scale-horiz",
        "hip-scale-horiz",
        "hip-scale-depth",
        "hip-scale-vert",
        "upperarm-scale-horiz",
        "upperarm-scale-depth",
        "upperarm-scale-vert",
        "lowerarm-scale-depth",
        "lowerarm-scale-vert",
        "upperleg-scale-horiz",
        "upperleg-scale-depth",
        "lowerleg-scale-horiz",
        "lowerleg-scale-depth",
        "neck-scale-horiz",
        "neck-scale-depth",
        "head-scale-horiz",
        "head-scale-depth",
        "head-scale-vert",
        "hand-scale",
        "foot-scale",
        "foot-scale-horiz",
        "foot-scale-vert",
        "foot-scale-depth",
    ],
}
CHANGES = {name: width for width, names in _BY_WIDTH.items() for name in names}
_BATCH = 50

random = np.random.default_rng(0)
torch.manual_seed(0)


class Rig:
    """Anny's bodies at rest, and skinning by turns about the world's axes."""

    def __init__(self, **options):
        self.anny = anny.Anny(local_changes="default", **options).to(dtype=torch.float32)
        self.bones, self.parents, self.faces = self.anny.bone_labels, self.anny.bone_parents, self.anny.faces.numpy()
        weights, bones = self.anny.vertex_bone_weights.numpy(), self.anny.vertex_bone_indices.numpy()
        rows = np.repeat(np.arange(len(weights)), weights.shape[1])
        self.weights = sparse.csr_matrix((weights.ravel(), (rows, bones.ravel())), (len(weights), len(self.bones)))

    def people(self, count, ages, changes, spread=1.0, pose=None):
        """Each one's vertices and bone heads at rest; or with a `pose`, in degrees by left bone, as Anny poses them."""
        distribution = SimpleShapeDistribution(self.anny, torch.distributions.Uniform(*map(float, ages)))
        turns = torch.eye(4).repeat(_BATCH, len(self.bones), 1, 1)
        for bone, degrees in (pose or {}).items():
            for side, flip in ((".L", 1), (".R", -MIRROR)):
                turn = Rotation.from_rotvec(np.multiply(degrees, flip), True)
                turns[:, self.bones.index(bone + side), :3, :3] = torch.tensor(turn.as_matrix())
        for _ in range(count // _BATCH):
            heaviness = random.gamma(2, 0.75, _BATCH) - 1  # girths go together, with a long tail of heavy people
            local = {}
            for name, width in changes.items():
                values = spread * width * (random.normal(size=_BATCH) + heaviness * (name in GIRTHS))
                for label in self.anny.local_change_labels:
                    if label.removeprefix("l-").removeprefix("r-").rpartition("-")[0] == name:
                        local[label] = torch.tensor(values.clip(-1, 1.6)).float()
            kinds = distribution.sample(_BATCH)[1]
            if changes and "cupsize" in kinds:  # real busts reach well beyond Anny's usual ones, in size and downwards
                kinds["gender"] = (2 * kinds["gender"] - 0.5).clip(0, 1)
                kinds["cupsize"] = torch.tensor(0.3 + spread * random.gamma(2, 0.22, _BATCH)).float().clip(0, 1.6)
                kinds["firmness"] = torch.tensor(random.uniform(-0.3, 0.9, _BATCH)).float()
            with torch.no_grad():
                made = self.anny(turns, phenotype_kwargs=kinds, local_changes_kwargs=local)
            vertices = made["vertices" if pose else "rest_vertices"]
            yield from zip(vertices.numpy() * 1000.0, made["rest_bone_heads"].numpy() * 1000.0, strict=True)

    def turned(self, vertices, heads, turns):
        """`turns` are rotations by bone, each in the frame that its parent's leaves."""
        maps = np.zeros((len(self.bones), 3, 4))
        for bone, parent in enumerate(self.parents):
            own = (
                turns.get(self.bones[bone], Rotation.identity()).as_matrix() if self.bones[bone] in turns else np.eye(3)
            )
            above = maps[parent] if parent >= 0 else np.eye(3, 4)
            maps[bone] = above @ np.vstack([np.column_stack([own, heads[bone] - own @ heads[bone]]), [0, 0, 0, 1]])
        blended = (self.weights @ maps.reshape(-1, 12)).reshape(-1, 3, 4)
        return tuple(
            np.einsum("nij,nj->ni", m[..., :3], x) + m[..., 3] for m, x in ((blended, vertices), (maps, heads))
        )

    def with_habits(self, vertices, heads):
        """With someone's own carriage, which is shape and not pose: the neck stays over the hips, and the head level."""
        tilt, stoop, reach, knock = np.radians(random.normal(0, [5, 7, 6, 2.5]))
        root, waist, chest, neck = (
            heads[self.bones.index(name), 2] for name in ("root", "spine04", "spine02", "neck01")
        )
        hollow = -(tilt * (neck - root) + stoop * (neck - chest)) / (neck - waist)
        pitches = {
            "root": tilt,
            "spine04": hollow,
            "spine02": stoop,
            "neck01": reach,
            "head": -(tilt + hollow + stoop + reach),
        }
        turns = {name: Rotation.from_rotvec([angle, 0, 0]) for name, angle in pitches.items()}
        for side, sign in ((".L", 1), (".R", -1)):
            turns["upperleg01" + side] = Rotation.from_rotvec([-tilt, sign * knock, 0])
            turns["lowerleg01" + side] = Rotation.from_rotvec([0, -2 * sign * knock, 0])
            turns["foot" + side] = Rotation.from_rotvec([0, sign * knock, 0])
        return self.turned(vertices, heads, turns)

    def standing(self, vertices, heads, arm_out=ARM_OUT, slope=0.0):
        """In the standard stance. `slope` lowers the shoulders, in radians."""
        turns = {}
        for side, sign in ((".L", 1), (".R", -1)):

            def bone(start, end, side=side):
                return heads[self.bones.index(end + side)] - heads[self.bones.index(start + side)]

            def onto(direction, target):
                return Rotation.align_vectors([target], [direction])[0]

            arm = np.array([sign * np.sin(arm_out), 0, -np.cos(arm_out)])
            collar = Rotation.from_rotvec([0, sign * slope, 0])
            upper = onto(bone("upperarm01", "lowerarm01"), collar.inv().apply(arm))
            forearm = (collar * upper).inv().apply(arm * np.cos(ELBOW_BENT) - [0, np.sin(ELBOW_BENT), 0])
            leg = bone("upperleg01", "foot")
            hip = Rotation.from_rotvec([0, np.arctan2(leg[0], -leg[2]) - sign * LEG_OUT, 0])
            turns |= {"clavicle" + side: collar, "upperarm01" + side: upper, "upperleg01" + side: hip}
            turns |= {"lowerarm01" + side: onto(bone("lowerarm01", "wrist"), forearm), "foot" + side: hip.inv()}
            for finger in (2, 4, 5):  # together, as in a mitten
                towards = onto(bone(f"finger{finger}-1", f"finger{finger}-3"), bone("finger3-1", "finger3-3"))
                turns[f"finger{finger}-1{side}"] = towards
        return self.turned(vertices, heads, turns)

    def with_fist(self, vertices, heads, side):
        def head(name):
            return heads[self.bones.index(name + side)]

        axis = (head("finger2-1") - head("finger5-1")) * (1 if side == ".L" else -1)
        axis /= np.linalg.norm(axis)
        bends = {
            f"finger{finger}-{bone}": angle for finger in range(2, 6) for bone, angle in ((1, 60), (2, 80), (3, 50))
        }
        turns = {name + side: Rotation.from_rotvec(-np.radians(angle) * axis) for name, angle in bends.items()}
        for thumb in ("finger1-1", "finger1-2"):
            towards = Rotation.align_vectors([head("finger3-2") - head(thumb)], [head("finger1-3") - head(thumb)])[0]
            turns[thumb + side] = towards**0.6
        return self.turned(vertices, heads, turns)[0]


def even_skin(vertices, faces, heads, bones):
    """An even, symmetric mesh on a body, with its mouth and eyes closed and its fingers joined; and its mirror order."""
    corner = vertices.min(axis=0) - 20
    corner[0] = -VOXEL * np.ceil(-corner[0] / VOXEL)
    shape = ((np.array([-corner[0], *(vertices.max(axis=0)[1:] + 20)]) - corner) / VOXEL).astype(int) + 1
    grid = corner + VOXEL * np.moveaxis(np.indices(shape, "f4"), 0, -1)
    solid = igl.fast_winding_number(vertices, faces, grid.reshape(-1, 3).astype(float)).reshape(shape) > 0.5
    for eye in ("eye.L", "eye.R"):
        solid |= np.linalg.norm(grid - heads[bones.index(eye)], axis=-1) < EYEBALL
    depths = ndimage.distance_transform_edt(ndimage.distance_transform_edt(~solid) * VOXEL <= CLOSING) * VOXEL
    is_detail = (grid[..., 2] > heads[bones.index("neck02"), 2]) | (
        abs(grid[..., 0]) > heads[bones.index("wrist.L"), 0]
    )
    solid = ndimage.binary_fill_holes(solid | (is_detail & (depths > CLOSING)))
    points, triangles, *_ = marching_cubes(ndimage.gaussian_filter(solid.astype("f4"), 1), 0.5)
    mesh = trimesh.Trimesh(corner + VOXEL * points, triangles[:, ::-1])
    half = mesh.slice_plane([0.01, 0, 0], [1, 0, 0])
    half.merge_vertices()
    meshes = pymeshlab.MeshSet()
    meshes.add_mesh(pymeshlab.Mesh(half.vertices, half.faces))
    meshes.meshing_isotropic_explicit_remeshing(
        iterations=30, targetlen=pymeshlab.PureValue(EDGE), featuredeg=180, maxsurfdist=pymeshlab.PureValue(2.0)
    )
    half = trimesh.Trimesh(meshes.current_mesh().vertex_matrix(), meshes.current_mesh().face_matrix())
    points = np.array(half.vertices)
    points[half.edges_sorted[trimesh.grouping.group_rows(half.edges_sorted, require_count=1)], 0] = 0
    whole = trimesh.Trimesh(
        np.vstack([points, points * MIRROR]), np.vstack([half.faces, half.faces[:, ::-1] + len(points)])
    )
    # Neighbours lie near each other in memory, which every pass over the mesh gains by.
    order = csgraph.reverse_cuthill_mckee(whole.edges_sparse.tocsr(), True)
    whole = trimesh.Trimesh(whole.vertices[order], np.argsort(order)[whole.faces], process=False)
    assert whole.is_watertight and whole.euler_number == 2 and whole.volume > 0
    faces = whole.faces[np.argsort(whole.faces.min(axis=1), kind="stable")]
    return trimesh.Trimesh(whole.vertices, faces, process=False), KDTree(whole.vertices).query(whole.vertices * MIRROR)[
        1
    ]


def resampler(vertices, faces, template):
    """The sparse matrix that takes Anny's vertices to those of a `template` that lies on these."""
    _, face, closest = igl.point_mesh_squared_distance(template.vertices, vertices, faces)
    shares = trimesh.triangles.points_to_barycentric(vertices[faces[face]], closest)
    matrix = sparse.csr_matrix(
        (shares.ravel(), (np.arange(shares.size) // 3, faces[face].ravel())), (len(face), len(vertices))
    )
    blur, one = trimesh.smoothing.laplacian_calculation(template).tocsr(), sparse.identity(len(face))
    for _ in range(2):  # Taubin's smoothing, against the facets of Anny's coarser mesh
        matrix = (1.53 * one - 0.53 * blur) @ (0.5 * one + 0.5 * blur) @ matrix
    return matrix


def smooth_field(points, width, size, count=30):
    """A random displacement of about `size`, which changes over `width`."""
    waves = np.cos(points @ random.normal(0, 1 / width, (3, count)) + random.uniform(0, 2 * np.pi, count))
    return waves @ random.normal(0, size * np.sqrt(2 / count), (count, 3))


def principal_modes(shapes, passengers, count):
    """The means, the modes of one standard deviation of `shapes`, what goes with them in `passengers`, and the scores."""
    flat = (shapes - shapes.mean(axis=0)).reshape(len(shapes), -1)
    variances, axes = np.linalg.eigh((flat @ flat.T).astype(float))
    scores = axes[:, ::-1][:, :count] * np.sqrt(len(shapes))
    print("left out:", np.sqrt(variances[:-count].sum() / flat.size * 3).round(2), "mm")
    return [
        (each.mean(axis=0), np.tensordot(scores.T, each - each.mean(axis=0), 1) / len(each))
        for each in (shapes, passengers)
    ], scores


def spread_order(points):
    """Vertices in an order of which every beginning is evenly spread."""
    order, distances = [int(points[:, 2].argmax())], np.full(len(points), np.inf)
    while len(order) < len(points):
        distances = np.minimum(distances, np.linalg.norm(points - points[order[-1]], axis=1))
        order.append(int(distances.argmax()))
    return np.array(order, np.int32)


def template_of(path):
    with np.load(path) as file:
        return trimesh.Trimesh(file["mean"], file["faces"], process=False)


def body_model(folder):
    rig = Rig(topology="notoes", phenotypes="all", extrapolate_phenotypes=True)
    average, average_heads = rig.standing(
        *(np.mean(each, axis=0) for each in zip(*rig.people(200, (18, 65), {}), strict=True))
    )
    template, mirror = even_skin(average, rig.faces, average_heads, rig.bones)
    resample = resampler(average, rig.faces, template)
    filling = template.vertices - resample @ average  # of the eyes, the mouth and the gaps between fingers
    filling *= np.clip(np.linalg.norm(filling, axis=1, keepdims=True) - 1, 0, 1)

    joints = TRUNK | {
        f"{side} {name}": bone + suffix
        for side, suffix in (("left", ".L"), ("right", ".R"))
        for name, bone in LIMBS.items()
    }
    own_bones = [rig.bones.index(bone) for bone in joints.values()]

    def joint_of(bone):
        return own_bones.index(bone) if bone in own_bones else joint_of(rig.parents[bone])

    shapes, skeletons, statures = [], [], []
    for count, ages, spread in ((3600, (18, 80), 1.0), (700, (9, 18), 0.7), (900, (1.5, 9), 0.5)):
        for vertices, heads in rig.people(count, ages, CHANGES, spread):
            vertices, heads = rig.standing(*rig.with_habits(vertices, heads), slope=np.radians(random.normal(0, 5)))
            statures.append(np.ptp(vertices[:, 2]))
            origin = [0, heads[rig.bones.index("upperleg01.L"), 1], vertices[:, 2].min()]
            shape, heads = ((each - origin) * STATURE / statures[-1] for each in (resample @ vertices, heads))
            shapes.append((shape + filling).astype("f4"))
            skeletons.append(heads)
    ((mean, modes), (heads, head_modes)), scores = principal_modes(np.array(shapes), np.array(skeletons), BODY_MODES)

    fists = [resample @ (rig.with_fist(average, average_heads, side) - average) for side in (".L", ".R")]
    weights = (resample @ rig.weights @ np.eye(len(joints))[[joint_of(bone) for bone in range(len(rig.bones))]]).clip(0)
    bones = np.argsort(-weights, axis=1)[:, :4]
    weights = np.take_along_axis(weights, bones, axis=1)
    weights[weights < 0.01] = 0

    axes = []
    for name, bone in joints.items():
        end = BONE_ENDS.get(name.split()[-1])
        along = heads[rig.bones.index(bone)] - heads[rig.bones.index(end + bone[-2:])] if end else np.array([0, 0, 1.0])
        axes.append(Rotation.align_vectors([along], [[0, 0, 1]])[0].as_matrix().T)
    terms = np.column_stack([np.ones(len(scores)), scores])
    arrays = {
        "mean": mean,
        "faces": template.faces.astype("i4"),
        "modes": modes.astype("f2"),
        "adult": (
            (template.vertices - [0, average_heads[rig.bones.index("upperleg01.L"), 1], average[:, 2].min()])
            / np.ptp(average[:, 2])
        ).astype("f4"),
        "gestures": np.array(fists, "f2"),
        "order": spread_order(mean),
        "mirror": mirror.astype("i4"),
        "joint_names": list(joints),
        "parents": [joint_of(rig.parents[bone]) if rig.parents[bone] >= 0 else -1 for bone in own_bones],
        "joints": heads[own_bones],
        "joint_modes": head_modes[:, own_bones].astype("f4"),
        "axes": np.array(axes),
        "bones": bones.astype("u1"),
        "weights": (weights / weights.sum(axis=1, keepdims=True)).astype("f4"),
        "log_size": np.linalg.lstsq(terms, np.log(statures), rcond=None)[0],
    }
    np.savez_compressed(folder / "body_model.npz", **with_finer_joints(arrays))


def with_finer_joints(arrays):
    """Adds joints that round the upper back, twist the upper arm and the forearm along their length, and bend the toes."""
    names, mean, modes = list(arrays["joint_names"]), arrays["mean"], arrays["modes"].astype("f4")
    shares = np.zeros((len(names), len(mean)))
    np.add.at(shares, (arrays["bones"], np.arange(len(mean))[:, None]), arrays["weights"])
    joints = {
        name: {
            "parent": names[arrays["parents"][row]] if row else None,
            "place": arrays["joints"][row],
            "modes": arrays["joint_modes"][:, row],
            "axes": arrays["axes"][row],
            "shares": shares[row],
        }
        for row, name in enumerate(names)
    }

    def split(old, new, ramp, **changes):
        """The new joint takes over the old one's children, and the `ramp` [v] of its skin."""
        for joint in joints.values():
            joint["parent"] = new if joint["parent"] == old else joint["parent"]
        joints[new] = joints[old] | {"parent": old, "shares": joints[old]["shares"] * ramp.clip(0, 1)} | changes
        joints[old]["shares"] = joints[old]["shares"] - joints[new]["shares"]
        names.insert(names.index(old) + 1, new)

    low, high = joints["chest"], joints["neck"]
    halfway = {key: 0.45 * low[key] + 0.55 * high[key] for key in ("place", "modes")}
    split("chest", "upper back", 0.5 + (mean[:, 2] - halfway["place"][2]) / 200, **halfway)
    for name, depth in SPINE_DEPTHS.items():
        is_behind = (mean[:, 0] ** 2 < 100) & (abs(mean[:, 2] - joints[name]["place"][2]) < 12)
        joints[name]["place"] = joints[name]["place"] * [1, 0, 1] + [0, mean[is_behind, 1].max() - depth, 0]

    for side, sign in (("left", 1), ("right", -1)):
        for start, new, end in (("shoulder", "upper arm", "elbow"), ("elbow", "forearm", "wrist")):
            origin = joints[f"{side} {start}"]["place"]
            bone = joints[f"{side} {end}"]["place"] - origin
            split(f"{side} {start}", f"{side} {new}", ((mean - origin) @ bone / (bone @ bone) - 0.1) / 0.75)
        is_foot = (mean[:, 2] < 60) & (sign * mean[:, 0] > 0)
        ahead = (mean[is_foot, 1].max() - mean[:, 1]) / np.ptp(mean[is_foot, 1]) - BALL_OF_THE_FOOT
        ring = is_foot & (abs(ahead) < 0.03)
        place, place_modes = mean[ring].mean(axis=0), modes[:, ring].mean(axis=1)
        split(f"{side} ankle", f"{side} toes", 0.5 + ahead / 0.14, place=place, modes=place_modes)

    def stacked(key):
        return np.array([joints[name][key] for name in names])

    bones = np.argsort(-stacked("shares").T, axis=1)[:, :4]
    weights = np.take_along_axis(stacked("shares").T, bones, axis=1)
    return arrays | {
        "joint_names": names,
        "parents": [names.index(joints[name]["parent"]) if joints[name]["parent"] else -1 for name in names],
        "joints": stacked("place"),
        "joint_modes": stacked("modes").swapaxes(0, 1),
        "axes": stacked("axes"),
        "bones": bones.astype("u1"),
        "weights": (weights / weights.sum(axis=1, keepdims=True)).astype("f4"),
    }


def foot_model(folder):
    """Anny's feet differ only in scale, so their toes and shins are turned, and smooth random fields are added."""
    rig, template = Rig(), template_of(folder / "feet.npz")
    with np.load(folder / "templates.npz") as file:
        framed = file["foot_vertices"].astype(float)
    posed = sum(vertices.astype(float) for vertices, _ in rig.people(1000, (19, 68), {}, pose=FEET_POSE)) / 1000
    low = (posed[:, 0] < 0) & (posed[:, 2] < posed[:, 2].min() + 150)
    faces = rig.faces[low[rig.faces].all(axis=1)]
    posed += template.centroid - trimesh.Trimesh(posed, faces, process=False).centroid
    for _ in range(30):  # this sample's mean differs by chance from that of the mannequins
        closest = igl.point_mesh_squared_distance(template.vertices, posed, faces)[2]
        affine = np.linalg.lstsq(np.column_stack([closest, np.ones(len(closest))]), template.vertices)[0]
        posed = posed @ affine[:3] + affine[3]
    resample = resampler(posed, faces, template)

    framed *= FOOT_LENGTH / np.ptp(framed[:, 1])
    counted, shapes = framed[:, 2] < 0.3 * FOOT_LENGTH, []
    for vertices, heads in (*rig.people(1200, (12, 70), CHANGES), *rig.people(300, (2, 12), CHANGES)):
        bends = {"foot.R": (5, 4, 0), "toe1-1.R": (6, 0, 9)} | {f"toe{toe}-1.R": (6, 0, 5) for toe in range(2, 6)}
        turns = {name: Rotation.from_rotvec(random.normal(0, spread), True) for name, spread in bends.items()}
        foot = resample @ rig.turned(vertices, heads, turns)[0]
        foot = trimesh.transform_points(
            foot, trimesh.registration.procrustes(foot[counted], framed[counted], reflection=False)[0]
        )
        shapes.append(foot + smooth_field(foot, 70, 2.0) + smooth_field(foot, 35, 1.0))
    shapes = np.array(shapes, "f4")
    ((_, _), (mean, modes)), _ = principal_modes(shapes[:, counted], shapes, FOOT_MODES)
    order = np.flatnonzero(counted)[spread_order(mean[counted])]
    np.savez_compressed(
        folder / "foot_model.npz",
        mean=mean,
        faces=template.faces.astype("i4"),
        modes=modes.astype("f2"),
        order=order.astype("i4"),
    )


if __name__ == "__main__":
    for make in (body_model, foot_model):
        make(Path(sys.argv[1]))
