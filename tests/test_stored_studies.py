"""Studies that earlier releases saved, from synthetic data. Every release must open them whole: never write them anew.

`python -m tests.test_stored_studies` adds the studies of a new format version.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from morphotype import Scan, load, read_table, run
from morphotype.demo import mannequins
from morphotype.geometry.sampling import merged_into_cells
from morphotype.report.page import render_report
from morphotype.study.store.folder import FORMAT_VERSION

STORED = Path(__file__).parent / "stored"
SETTINGS = {
    "defaults": {"sizes": 2, "archetypes": 2},
    "papers": {
        "types": {"method": "homology", "count": 2},
        "sizes": {"method": "currents", "band_step": 400},
        "questions": ["types", "sizes"],
    },
}


def light_bodies():
    scans = list(mannequins()[0].values())[130:156]
    bodies, faces = merged_into_cells(np.array([scan.vertices for scan in scans]), scans[0].faces, 45)
    return {f"body{number:02}": Scan(body.round(1), faces) for number, body in enumerate(bodies)}


@pytest.mark.parametrize("folder", sorted(STORED.iterdir()), ids=lambda folder: folder.name)
def test_it_opens_whole_and_places_new_people_as_it_did(folder):
    study = load(folder)
    saved = read_table(folder / "subjects.csv")
    assert list(study.subjects.columns) == list(saved.columns)
    np.testing.assert_allclose(study.subjects["waist_girth_mm"], saved["waist_girth_mm"])
    assert "Methods" in render_report(study)
    columns = ["status", "morphotype", "size_label"]
    placed = study.assign(dict(list(light_bodies().items())[-2:]))
    pd.testing.assert_frame_equal(placed[columns], read_table(folder / "placed.csv")[columns], check_dtype=False)


if __name__ == "__main__":
    bodies = list(light_bodies().items())
    for name, settings in SETTINGS.items():
        out = STORED / f"version{FORMAT_VERSION}-{name}"
        out.mkdir()
        run(dict(bodies[:-2]), out, **settings).assign(dict(bodies[-2:])).to_csv(out / "placed.csv", index=False)
        for path in out.iterdir():
            if path.name not in ("study.json", "state", "subjects.csv", "placed.csv"):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
