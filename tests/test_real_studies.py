import numpy as np
import pandas as pd

from morphotype import barcode, load, run
from tests.test_study import command


def test_spring_archive_by_sex(shared, tmp_path):
    study = run(shared("data/spring/spring.npz"), tmp_path, by="sex")
    assert study.counts == {"ok": 161, "faulty": 0, "unreadable": 0}
    assert study.tables["morphotypes"].groupby("group")["size"].sum().to_dict() == {"male": 154}


def test_spring_folder_gives_the_papers_classes_and_their_places(shared, tmp_path):
    assert command("run", shared("data/spring/obj"), "--out", tmp_path, "--by", "sex").exit_code == 0
    study = load(tmp_path)
    assert list(study.subjects["group"]) == ["female", "male", "male"]
    published = pd.read_csv(shared("data/spring/paper_S0013_homologies.csv")).iloc[:12, 1:]
    np.testing.assert_allclose(barcode(study.diagrams["SPRING0013"]), published, rtol=0, atol=1e-6)

    places = [found["place"] for found in study.results["screen"].portraits["SPRING0013"]["classes"]]
    in_paper = ["side", "side", *["between the legs"] * 3, "head", "calf", "calf", "foot", "principal", "foot", "foot"]
    assert all(words in place for words, place in zip(in_paper, places, strict=True)), places
    assert any("skipped" in note for note in study.notes)
