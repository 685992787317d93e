"""Growth with the size of the cohort and of the scans."""

import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import morphotype as mt
from benchmarks.harness import SHARED, Row, duration, mannequins, seconds, spring
from benchmarks.study import command
from morphotype.geometry.sampling import merged_into_cells
from morphotype.study import spaces
from morphotype.study.questions import archetypes, screen, types
from tests.shapes import cloud, framed


def _light_bodies(path, count):
    """Synthetic adults of about 1,000 vertices: mixtures of the mannequins, so that there can be any number."""
    vertices, faces, _ = mannequins("adults")
    bodies, faces = merged_into_cells(vertices[::6], faces, 48)
    random = np.random.default_rng(0)
    weights = random.dirichlet(np.full(len(bodies), 0.01), count)
    np.savez(path, vertices=(weights @ bodies.reshape(len(bodies), -1)).reshape(count, -1, 3).astype("f4"), faces=faces)


def _cohorts(folder):
    (folder / "light.toml").write_text('[topology]\nsampling = "vertices"\nmin_persistence = 8\n')
    times = {}
    for count in (30, 300, 3000, 30_000):
        _light_bodies(folder / "light.npz", count)
        times[count], _, memory = command(
            "run", folder / "light.npz", "--config", folder / "light.toml", "--out", folder / str(count)
        )
        growth = times[count] / times.get(count // 10, np.inf)
        yield Row(
            f"`run` on {count:,} synthetic bodies of about 1,000 vertices, two cores",
            duration(times[count]),
            "",
            f"{memory:.1f} GB",
            "8 GB, linear",
            memory < 8 and growth < 13,
        )


def _samples(folder):
    """The limits are lowered to a third of the 3,000 bodies, whose exact results are the reference."""
    _light_bodies(folder / "light.npz", 3000)
    studies = []
    for most in (3000, 1000):
        with (
            patch.object(types, "MOST_FITTED", most),
            patch.object(screen, "MOST_IN_TREE", most),
            patch.object(archetypes, "MOST_FITTED", most),
            patch.object(spaces, "_MOST_AT_ONCE", most),
        ):
            options = {"types": 6, "archetypes": 3, "seed": most, "config": folder / "light.toml"}
            studies.append(mt.run(folder / "light.npz", folder / "3000", **options))
    exact, sampled = (study.subjects for study in studies)
    both = (exact["status"] == "ok") & (sampled["status"] == "ok")
    shared = len(set(studies[0].tables["archetypes"]["id"]) & set(studies[1].tables["archetypes"]["id"]))
    figures = f"same status {(exact['status'] == sampled['status']).mean():.1%}; types' adjusted Rand index "
    figures += f"{adjusted_rand_score(exact['morphotype'][both], sampled['morphotype'][both]):.2f}; "
    figures += f"{shared} of 3 archetypoids the same"
    yield Row("Samples of 1,000 against the exact result for 3,000", "", "", figures, "", True)


def _tables(folder):
    women = pd.read_csv(next((SHARED / "data/ansur2").glob("*FEMALE*")))[
        ["stature", "chestcircumference", "waistcircumference", "buttockcircumference"]
    ]
    times = {}
    for count in (100_000, 1_000_000):
        rows = np.random.default_rng(0).multivariate_normal(women.mean(), women.cov(), count).round().astype(int)
        pd.DataFrame(rows, columns=women.columns).to_csv(folder / "table.csv", index_label="id")
        times[count], _, memory = command("run", folder / "table.csv", "--out", folder / f"table{count}")
        growth = times[count] / times.get(count // 10, np.inf)
        yield Row(
            f"`run` on a synthetic table of {count:,} rows",
            duration(times[count]),
            "",
            f"{memory:.1f} GB",
            "8 GB, linear",
            memory < 8 and growth < 13,
        )


def _functions():
    body, template = framed(spring()["SPRING0013"]), mt.bundled_template("body")
    clouds = [cloud(body, count) for count in (1000, 30_000, 1_000_000)]
    on_scans = {
        "clean": mt.clean,
        "frame_body": mt.frame_body,
        "measure_body": mt.measure_body,
        "register": lambda scan: mt.register(scan, template),
    }
    for name, function in on_scans.items():
        times = [seconds(lambda scan=scan, f=function: f(mt.Scan(scan.vertices)), 2)[0] for scan in clouds]
        yield Row(f"`{name}` on 1,000, 30,000 and 1,000,000 points", ", ".join(map(duration, times)), "", "", "", True)

    vertices = mannequins("adults")[0][:3000, ::25].astype(float)
    tangent = mt.PrincipalModes(30).fit_transform(mt.TangentCoordinates().fit_transform(vertices))
    diagrams = [
        mt.persistence_diagram(scan.vertices * 170 / scan.extent[2], 3) for scan in list(spring().values())[:30]
    ] * 100
    on_cohorts = {
        "wasserstein_matrix": lambda n: mt.wasserstein_matrix(diagrams[:n], n_jobs=1),
        "PersistenceSilhouettes": lambda n: mt.PersistenceSilhouettes().fit_transform(diagrams[:n]),
        "TangentCoordinates": lambda n: mt.TangentCoordinates().fit_transform(vertices[:n]),
        "LateSingletons": lambda n: mt.LateSingletons("euclidean").fit(tangent[:n]),
        "Morphotypes": lambda n: mt.Morphotypes().fit(tangent[:n]),
        "Archetypoids": lambda n: mt.Archetypoids(5, random_state=0).fit(tangent[:n]),
    }
    for name, function in on_cohorts.items():
        function(30)
        times = [seconds(lambda n=n, f=function: f(n), 1)[0] for n in (30, 300, 3000)]
        yield Row(f"`{name}` on 30, 300 and 3,000 subjects", ", ".join(map(duration, times)), "", "", "", True)


def rows():
    yield from _functions()
    with tempfile.TemporaryDirectory() as folder:
        for suite in (_tables, _cohorts, _samples):
            yield from suite(Path(folder))
