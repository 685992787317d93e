"""What must not leave a study: the user's other columns, real ids under pseudonyms, and people who were removed."""

import zipfile

import numpy as np
import pandas as pd
import pytest

from morphotype import SettingsError, load, read_table, run, write_landmarks
from morphotype.demo import survey
from morphotype.io.meshes.ply import write_ply
from tests.test_sizes import PEOPLE
from tests.test_study import command

SECRETS = ("47912345", "77345", "is pregnant", "Qname", "Qfamily")


def private_table(ids):
    rows = range(len(ids))
    return pd.DataFrame(
        {
            "id": ids,
            "sex": "F",
            "w": [1 + i % 3 for i in rows],
            "customer_no": [7734500 + 7 * i for i in rows],
            "phone": [4791234500 + i for i in rows],
            "comment": ["is pregnant" if i == 3 else "none" for i in rows],
            "name": [f"Qname{i}" for i in rows],
            "household": [f"Qfamily{i // 4}" for i in rows],
            "team": ["Blues", "Reds"] * (len(ids) // 2),
        }
    )


def handed_over(folder):
    """The text and the names of all files but the key, the state and the cache."""
    texts = []
    for path in folder.rglob("*"):
        name = path.relative_to(folder)
        if path.is_file() and name.parts[0] not in ("pseudonyms.csv", "state", "cache"):
            if path.suffix == ".xlsx":
                with zipfile.ZipFile(path) as book:
                    texts += [book.read(member) for member in book.namelist()]
            texts += [str(name).encode(), path.read_bytes()]
    return b"\n".join(texts).decode(errors="replace")


@pytest.fixture
def scans(tmp_path, feet):
    (tmp_path / "scans").mkdir()
    for number, foot in enumerate(list(feet.values())[:6]):
        write_ply(tmp_path / f"scans/Zed{number:02}.ply", foot.vertices, foot.faces)
    return tmp_path / "scans"


def test_the_report_holds_only_the_columns_that_were_used_or_asked_for(tmp_path):
    people = PEOPLE[:40]
    study = run(people, tmp_path, subjects=private_table(list(people["id"])), weights="w", show=["Team"])
    page = (tmp_path / "report.html").read_text("utf-8")
    assert [secret for secret in SECRETS if secret in page] == []
    assert '"Blues"' in page
    assert '"name":"w"' in page
    assert {"phone", "name"} <= set(study.subjects)


def test_a_column_of_the_subjects_table_is_never_taken_for_a_measurement(tmp_path):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["V1", "V2"]).assign(id=PEOPLE["id"])
    study = run(rows, tmp_path, subjects=private_table(list(rows["id"])))
    assert list(study.tables["archetypes"].filter(like="_percentile")) == ["V1_percentile", "V2_percentile"]


def test_pseudonyms_hide_ids_columns_and_file_names_in_every_file(scans, tmp_path):
    (scans / "Zed06.xyz").write_text("1 2 3\nQname lives here\n")
    private_table([f"Zed{number:02}" for number in range(1, 9)]).to_csv(tmp_path / "Qfamily.csv", index=False)
    study = run(
        scans, tmp_path / "out", subjects=tmp_path / "Qfamily.csv", pseudonyms=True, show=["team"], archetypes=2
    )
    text = handed_over(tmp_path / "out")
    assert [secret for secret in (*SECRETS, "Zed0") if secret in text] == []
    assert "Scans with no row in the subjects table (1): P0001." in study.notes
    assert "Ids in the subjects table that match no scan (2)." in study.notes
    assert "a row has a word" in study.subjects["reason"].iloc[-1]
    assert list(study.subjects["team"].dropna().unique()) == ["Blues", "Reds"]


def test_pseudonyms_of_landmark_files(tmp_path, feet):
    (tmp_path / "in").mkdir()
    for number, foot in enumerate(list(feet.values())[:7]):
        write_landmarks(tmp_path / f"in/Zed0{number}.tps", foot.vertices[None, ::500], [f"Zed0{number}"])
    (tmp_path / "in/Zed09.fcsv").write_text("a,Qname,2,3\n")
    assert run(tmp_path / "in", tmp_path / "out", pseudonyms=True).counts["unreadable"] == 1
    assert not any(secret in handed_over(tmp_path / "out") for secret in ("Zed0", "Qname"))


def test_a_pseudonym_always_means_one_person_and_the_key_is_never_lost(tmp_path):
    people, out = PEOPLE[:30].assign(id=[f"Zed{number:02}" for number in range(30)]), tmp_path / "out"

    def key_after(rows, *options):
        rows.to_csv(tmp_path / "people.csv", index=False)
        assert command("types", tmp_path / "people.csv", "--out", out, *options).exit_code == 0
        return dict(read_table(out / "pseudonyms.csv").to_numpy())

    first = key_after(people[1:], "--pseudonyms")
    assert key_after(people) == first | {"P0030": "Zed00"}
    assert "Zed" not in handed_over(out)
    plain = run(people, tmp_path / "plain", questions=["types"])
    assert list(load(out).subjects["morphotype"]) == list(plain.subjects["morphotype"])

    whole = key_after(people[:-1].replace({"Zed00": "Aaron"}))
    assert whole == first | {"P0030": "Zed00", "P0031": "Aaron"}
    assert key_after(people, "--no-pseudonyms") == key_after(people, "--fresh") == whole
    assert load(out).subjects["id"][0] == "Zed00"
    assert key_after(people, "--pseudonyms") == whole

    (out / "pseudonyms.csv").unlink()
    with pytest.raises(SettingsError, match=r"lacks its pseudonyms\.csv"):
        run(people, out)


def test_a_removed_person_leaves_nothing_in_the_cache(scans, tmp_path):
    def cached(folder):
        run(scans, folder, questions=["measure"], part="foot")
        return {path.name for path in (folder / "cache").iterdir()} - {"digests"}

    before = cached(tmp_path / "out")
    (scans / "Zed02.ply").unlink()
    after = cached(tmp_path / "out")
    assert not before <= after
    assert {name[:16] for name in after} == {name[:16] for name in cached(tmp_path / "new")}


def test_a_condition_that_names_somebody_does_not_undo_pseudonyms(tmp_path):
    study = run(survey("male", 30), tmp_path, questions=[], only=["id!=synthetic-m0007"], pseudonyms=True)
    assert study.counts["ok"] == 29 and "synthetic-m0007" not in (tmp_path / "report.html").read_text("utf-8")
