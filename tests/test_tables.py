import pandas as pd
import pytest

from morphotype import InputError, SettingsError, read_landmarks, read_table, run
from morphotype.cohort.columns import labels_of
from morphotype.cohort.subjects import given_columns
from morphotype.io.tables.charts import read_chart
from morphotype.io.tables.writing import write_csv

CLEAN = "id,sex,mass,town\n0013,male,71.5,Besançon\n0014,female,,Köln\n0020,male,1080.25,NA\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
EXPECTED = pd.DataFrame(
    {
        "id": ["0013", "0014", "0020"],
        "sex": ["male", "female", "male"],
        "mass": [71.5, None, 1080.25],
        "town": ["Besançon", "Köln", "NA"],
    }
)
SAVED = {
    "clean": CLEAN.encode(),
    "semicolons and decimal commas": GERMAN.encode(),
    "thousands": GERMAN.replace("1080", "1.080").encode(),
    "quoted commas": CLEAN.replace("71.5", '"71,5"').replace("1080.25", '"1080,25"').encode(),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "latin-1": CLEAN.encode("latin-1"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "title": ("Survey, spring 2020\n\n" + GERMAN).encode(),
    "padded title": ("Survey,,,\n,,,\n" + CLEAN).encode(),
    "units row": CLEAN.replace("town\n", "town\n,,(kg),\n").encode(),
    "row of dashes": CLEAN.replace("town\n", "town\n,-,-,-\n").encode(),
    "units in cells": CLEAN.replace(".5", ".5 kg").replace(".25", ".25kg").encode(),
    "wide digits": CLEAN.replace("71.5", "\uff17\uff11.\uff15").encode(),
    "spreadsheet error": CLEAN.replace(",,", ",#DIV/0!,").encode(),
    "total row": (CLEAN + "Total,,1151.75,\n").encode(),
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n").encode(),
    "spaces and n/a": CLEAN.replace(",,", ",n/a,").replace(",", ", ").encode(),
    "trailing separator": CLEAN.replace("\n", ",\n").encode(),
}


def assert_same(table, expected):
    pd.testing.assert_frame_equal(table.astype(object), expected.astype(object))


@pytest.mark.parametrize("form", SAVED)
def test_every_saved_form_gives_the_clean_table(tmp_path, form):
    (tmp_path / "t.csv").write_bytes(SAVED[form])
    assert_same(read_table(tmp_path / "t.csv"), EXPECTED)


def test_workbook_with_a_cover_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"Survey": ["2020"]}).to_excel(book, sheet_name="cover", index=False)
        EXPECTED.to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)
    assert_same(read_table(tmp_path / "t.xlsx"), EXPECTED)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("id;stature\na;1,750\nb;1,810\n", "thousands"), ("", "no table"), ("id,a,a\n1,2,3\n", "more than one column")],
)
def test_ambiguous_tables_name_the_cause(tmp_path, text, cause):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=f"t.csv.*{cause}"):
        read_table(tmp_path / "t.csv")


def test_formulas_stay_text_and_read_back(tmp_path):
    table = pd.DataFrame({"id": ["=1+1", "@a", "'-b"], "+x": [-1.5, 2.0, 3.0]})
    write_csv(table, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().splitlines()[:2] == ["id,'+x", "'=1+1,-1.5"]
    assert_same(read_table(tmp_path / "t.csv"), table)


def test_rows_join_by_id_whatever_the_spelling():
    sources = pd.DataFrame(index=["0013", "Ab", "cd", "lonely"])
    table = pd.DataFrame({"Subject ID": ["ghost", "CD.obj", "ab", "13"], "SEX": ["f", "M", "male", "male"]})
    columns, notes = given_columns(sources, table)
    assert labels_of(columns, "sex", "a test").fillna("").tolist() == ["male", "male", "male", ""]
    assert "ghost" in str(notes[0])
    assert "lonely" in str(notes[1])


def test_conflicting_rows_are_refused():
    with pytest.raises(SettingsError, match="'a' has more than one row"):
        given_columns(pd.DataFrame(index=["a"]), pd.DataFrame({"id": ["a", "a"], "age": [1, 2]}))


@pytest.mark.parametrize("sign", "−€é")
def test_utf_8_is_never_taken_for_latin_1(tmp_path, sign):
    (tmp_path / "t.csv").write_text(f"id,x1,y1\n{sign}a,0.5,−0.25\nb,−1,0\n", "utf-8")
    assert read_table(tmp_path / "t.csv").to_numpy().tolist() == [[f"{sign}a", 0.5, -0.25], ["b", -1, 0]]


def test_a_last_row_that_starts_with_a_dash_is_someone(tmp_path):
    (tmp_path / "t.csv").write_text("stature,chest\n1750,1000\n-,910\n-----,---\n")
    assert read_table(tmp_path / "t.csv")["chest"].tolist() == [1000, 910]


def measured(path):
    return run(path, path.with_name("study"), questions=[])


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (measured, "id;chest\na;91,5\nb;about 94\n", "'chest'.*b has 'about 94'"),
        (read_chart, "size,chest_min,chest_max\nS,86,94\nM,94,ca. 102\n", "chest.*size 2 has 'ca. 102'"),
        (read_chart, "size,chest,waist\nS,86-94,70-78\nM,94-102,86-78\n", "size 2 needs two values of waist"),
        (read_landmarks, "id,x1,y1,x2,y2,x3,y3\na,0,0,1,(0.25),1,1\n", r"'y2'.*a has '\(0.25\)'"),
        (read_landmarks, "id,x1,y1,x2,y2,x3,y3,x4\na,0,0,1,0,1,1,2\n", "'x4' lacks a coordinate"),
    ],
)
def test_a_bad_cell_is_named_and_no_column_is_dropped_for_it(tmp_path, read, text, cause):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=f"t.csv.*{cause}"):
        read(tmp_path / "t.csv")


def test_numbered_landmarks_are_in_order_whatever_the_columns(tmp_path):
    (tmp_path / "t.csv").write_text("y10,x10,y2,x2,y1,x1,id\n6,5,4,3,2,1,a\n")
    assert read_landmarks(tmp_path / "t.csv").coordinates.tolist() == [[[1, 2], [3, 4], [5, 6]]]


def test_stacked_tables_keep_their_own_units_and_names(tmp_path):
    (tmp_path / "a.csv").write_text("id,stature,chest\na,1750,1000\n")
    (tmp_path / "b.csv").write_text("Subject,Stature,Bust (in)\nb,162.5,36\n")
    subjects = run([tmp_path / "a.csv", tmp_path / "b.csv"], tmp_path / "study", questions=[]).subjects
    assert subjects[["id", "stature_mm", "chest_girth_mm"]].to_numpy().tolist() == [
        ["a", 1750, 1000],
        ["b", 1625, 914.4],
    ]
