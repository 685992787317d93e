"""Every public function, by the size of the scan and of the cohort."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import trimesh

import morphotype as mt
from benchmarks.harness import Times, light_bodies, mannequins, seconds, spring, synthetic_women
from tests.shapes import cloud, framed

_POINTS, _COUNTS = (1000, 30_000, 1_000_000), (30, 300, 3000)
_WITH_THE_COMMANDS = {"run", "load", "plot", "avatars", "Study"}
_NO_WORK = {name for name in mt.__all__ if name.endswith("Answer")} | {
    "Settings",
    "bundled_template",
    "InputError",
    "MorphotypeError",
    "NothingUsableError",
    "SettingsError",
}


def _on_a_scan(count, folder):
    """Calls by public name. Each gets a new `Scan`, since one remembers its bounds."""
    feet, foot_faces, _ = mannequins("feet")
    foot = mt.Scan(feet[0], foot_faces)
    foot = cloud(mt.frame_foot(foot).apply(foot), count).vertices
    body = cloud(framed(spring()["SPRING0013"]), count).vertices
    points, template = body * 170 / body[:, 2].max(), mt.bundled_template("body")
    trimesh.PointCloud(body).export(folder / "body.ply")
    return {
        "Scan": lambda: mt.Scan(body),
        "read_scan": lambda: mt.read_scan(folder / "body.ply"),
        "clean": lambda: mt.clean(mt.Scan(body)),
        "frame_body": lambda: mt.frame_body(mt.Scan(body)),
        "frame_foot": lambda: mt.frame_foot(mt.Scan(foot)),
        "measure_body": lambda: mt.measure_body(mt.Scan(body)),
        "measure_foot": lambda: mt.measure_foot(mt.Scan(foot)),
        "trunk_points": lambda: mt.trunk_points(mt.Scan(body)),
        "register": lambda: mt.register(mt.Scan(body), template),
        "persistence_diagram": lambda: mt.persistence_diagram(points, 3),
        "homology_classes": lambda: mt.homology_classes(points, 3, 40),
    }


def _on_a_cohort(count, folder):
    with np.load(light_bodies(folder, count)[0]) as archive:
        bodies, faces = archive["vertices"].astype(float), archive["faces"]
    scans, ids = [mt.Scan(body, faces) for body in bodies], [f"s{number}" for number in range(count)]
    diagrams = [mt.persistence_diagram(scan.points * 170 / scan.extent[2], 3) for scan in list(spring().values())[:30]]
    diagrams, grid = diagrams * (count // 30), np.linspace(0, 150, 250)
    pole = mt.procrustes_mean(bodies)
    vectors, tangent = mt.log_map(pole, bodies), mt.TangentCoordinates().fit_transform(bodies)
    scores, classes = mt.PrincipalModes(20).fit_transform(tangent), np.arange(count) % 2
    table = synthetic_women(count)
    stature, chest, waist, hip = table.to_numpy(float).T
    table.to_csv(folder / "table.csv")
    mt.write_landmarks(folder / "points.tps", bodies[:, :50], ids)
    return {
        "read_table": lambda: mt.read_table(folder / "table.csv"),
        "read_landmarks": lambda: mt.read_landmarks(folder / "points.tps"),
        "write_landmarks": lambda: mt.write_landmarks(folder / "points.tps", bodies[:, :50], ids),
        "barcode": lambda: [mt.barcode(diagram) for diagram in diagrams],
        "landscapes": lambda: [mt.landscapes(diagram[1], grid) for diagram in diagrams],
        "silhouette": lambda: [mt.silhouette(diagram[1], grid) for diagram in diagrams],
        "PersistenceSilhouettes": lambda: mt.PersistenceSilhouettes().fit_transform(diagrams),
        "wasserstein_matrix": lambda: mt.wasserstein_matrix(diagrams, n_jobs=1),
        "WassersteinDistances": lambda: mt.WassersteinDistances(n_jobs=1).fit_transform(diagrams),
        "paper_bandwidth": lambda: mt.paper_bandwidth(scans),
        "CurrentsEmbedding": lambda: mt.CurrentsEmbedding(180).fit_transform(scans),
        "centroid_size": lambda: mt.centroid_size(bodies),
        "preshapes": lambda: mt.preshapes(bodies),
        "procrustes_distance": lambda: mt.procrustes_distance(bodies, pole),
        "procrustes_mean": lambda: mt.procrustes_mean(bodies),
        "log_map": lambda: mt.log_map(pole, bodies),
        "exp_map": lambda: mt.exp_map(pole, vectors),
        "TangentCoordinates": lambda: mt.TangentCoordinates().fit_transform(bodies),
        "PrincipalModes": lambda: mt.PrincipalModes(20).fit_transform(tangent),
        "MeasurementFeatures": lambda: mt.MeasurementFeatures(list(table)).fit_transform(table),
        "LateSingletons": lambda: mt.LateSingletons("euclidean").fit(scores),
        "Morphotypes": lambda: mt.Morphotypes().fit(scores),
        "discrimination_index": lambda: mt.discrimination_index(np.arange(count) % 7, classes),
        "discrimination_curves": lambda: mt.discrimination_curves(scores, classes),
        "GradedChart": lambda: mt.GradedChart([40, 50, 50], 12).fit(np.column_stack([chest, waist, stature])),
        "ffit_shapes": lambda: mt.ffit_shapes(chest, waist, (waist + hip) / 2, hip),
        "Archetypoids": lambda: mt.Archetypoids(5, random_state=0).fit(scores),
        "Archetypes": lambda: mt.Archetypes(5, random_state=0).fit(scores),
    }


def _on_a_pair(count, _folder):
    """The exact sums are quadratic, so they are timed on parts of two meshes."""
    first, second = (mt.Scan(scan.vertices, scan.faces[:count]) for scan in list(spring().values())[:2])
    sums = {
        name: partial(getattr(mt, name), first, second, 180) for name in ("currents_inner_product", "currents_distance")
    }
    return sums | {"Current": lambda: mt.Current.of(first), "plot_current": lambda: mt.plot_current(first)}


def rows():
    timed = set()
    with tempfile.TemporaryDirectory() as folder:
        for calls_for, things, counts in (
            (_on_a_scan, "points", _POINTS),
            (_on_a_pair, "triangles", (1000, 5000, 25_000)),
            (_on_a_cohort, "subjects", _COUNTS),
        ):
            times = {}
            for count in counts:
                for name, call in calls_for(count, Path(folder)).items():
                    times.setdefault(name, {})[count] = seconds(call, 1 if count == counts[-1] else 3)[0]
            yield from (Times(f"`{name}`", things, each) for name, each in times.items())
            timed |= set(times)
    assert timed | _WITH_THE_COMMANDS | _NO_WORK == set(mt.__all__), "a public name has no benchmark"
