"""Whole studies."""

import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import trimesh

from benchmarks.harness import Row, command, duration, mannequins, seconds, speed_row
from benchmarks.peers import gudhi_diagram, scipy_wasserstein


def _write_adults(folder):
    vertices, faces, sex = mannequins("adults")
    tail = "".join("f {} {} {}\n".format(*face) for face in faces + 1)
    for number, (body, group) in enumerate(zip(vertices, sex, strict=True)):
        (folder / group).mkdir(parents=True, exist_ok=True)
        (folder / group / f"{number:04}.obj").write_text(
            "v %.3f %.3f %.3f\n" * len(body) % tuple(body.ravel().tolist()) + tail
        )


def _peer(paths):
    """The homology paper alone, timed on 20 scans and scaled."""

    def diagram(path):
        vertices = np.array(trimesh.load(path, process=False).vertices)
        return gudhi_diagram(vertices * 170 / np.ptp(vertices[:, 2]), 3)

    each, diagrams = seconds(lambda: [diagram(path) for path in paths[:: len(paths) // 20][:20]], 1)
    pairs = seconds(lambda: [scipy_wasserstein(a, b) for a in diagrams for b in diagrams])[0]
    return each / 20 * len(paths) + pairs / 400 * (len(paths) / 2) ** 2


def rows():
    with tempfile.TemporaryDirectory() as temporary:
        scans, out = Path(temporary, "scans"), Path(temporary, "study")
        wall = min(command("--help")[0] for _ in range(3))
        yield Row("`--help`", duration(wall), "", "", "0.5 s", wall < 0.5)
        wall = command(
            "demo", "--out", Path(temporary, "demo"), environment=os.environ | {"NUMBA_CACHE_DIR": f"{temporary}/numba"}
        )[0]
        yield Row("A first `demo`, compilation included", duration(wall), "", "", "90 s", wall < 90)

        _write_adults(scans)
        paths = sorted(scans.rglob("*.obj"))
        Path(temporary, "F").mkdir()
        late = [shutil.move(path, Path(temporary, "F")) for path in paths[:10]]
        run = ["run", scans, "--by", "sex", "--out", out]
        alone, cpu, _ = command(*run, "--jobs", 1, cores=1)
        yield speed_row(
            "`run --by sex` on 3,038 OBJ files, CPU time",
            cpu,
            "the homology paper alone, 20 scans timed and scaled",
            _peer(paths[10:]),
            4,
        )
        shutil.rmtree(out)
        wall, _, memory = command(*run, "--jobs", 2, cores=2)
        yield speed_row("The same on two cores", wall, "one core", alone, 1.8)
        yield Row("Its memory, workers included", "", "", f"{memory:.1f} GB", "3 GB", memory < 3)
        size = (out / "report.html").stat().st_size / 1e6
        yield Row("Its report", "", "", f"{size:.1f} MB", "15 MB", size < 15)
        yield Row("Again, with `--types 5`", duration(command(*run, "--types", 5)[0]))
        yield Row("Again, with ten scans added", duration(command(*run[:2], *late, *run[2:], "--types", 5)[0]))
