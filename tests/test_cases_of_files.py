"""Meshes, outlines and landmarks as people really have them."""

import base64
import json
import zlib

import numpy as np
import pandas as pd
import pytest
import trimesh
from PIL import Image, ImageDraw
from scipy.spatial.transform import Rotation

from morphotype import InputError, NothingUsableError, read_landmarks, read_scan, run, write_landmarks

BALL = trimesh.creation.icosphere(2)


@pytest.fixture
def case(shared):
    return lambda name: shared(f"cases/{name}")


def screened(inputs, out, **settings):
    study = run(inputs, out, questions=[], fresh=True, jobs=1, **settings)
    return study.subjects.set_index("id"), " ".join(study.notes)


def flagged(subjects):
    return subjects["reason"][subjects["status"] != "ok"].to_dict()


@pytest.mark.parametrize(
    ("name", "vertices", "faces"),
    [
        *((name, 5, 6) for name in ("vtk_mixed.ply", "latin1.ply", "cont_tight.obj", "ug51_0.vtk")),
        *((name, 5, 4) for name in ("trail_nl.ply", "tristrips.ply", "latin1.stl")),
        *((name, 5, 0) for name in ("pad.xyz", "cloud_vn_nonl.obj")),
        ("seams.obj", 9831, 11172),
    ],
)
def test_valid_meshes_are_read_whole(case, name, vertices, faces):
    scan = read_scan(case(f"meshes/valid/{name}"))
    assert (len(scan.vertices), len(scan.triangles)) == (vertices, faces)


@pytest.mark.parametrize(("name", "cause"), [("quant.glb", "quantized"), ("fan.glb", "triangle fans")])
def test_gltf_that_would_be_misread_is_refused_with_the_cause(case, name, cause):
    with pytest.raises(InputError, match=cause):
        read_scan(case(f"meshes/gltf/{name}"))


def test_every_file_gets_a_row_or_a_note(case, tmp_path):
    folder = tmp_path / "scans"
    folder.mkdir()
    for path in case("meshes/passed-over").iterdir():
        (folder / path.name).write_bytes(path.read_bytes())
    (folder / "readme.docx").touch()
    subjects, notes = screened(folder, tmp_path / "study")
    causes = {
        "draco": "Draco",
        "p2": "USDZ.*export",
        "p3": "FBX",
        "p4": "LAS",
        "p5": "no mesh",
        "p6": "WRL",
        "p7": "unpack",
    }
    assert set(flagged(subjects)) == set(causes)
    assert all(subjects["reason"].str.contains(cause)[subject] for subject, cause in causes.items())
    assert "readme.docx" in notes


def test_padding_and_points_that_are_not_finite(case, tmp_path):
    subjects = screened(case("meshes/padding"), tmp_path)[0]
    assert subjects["foot_length_mm"].tolist() == pytest.approx([260] * 3, abs=2)
    assert not flagged(subjects)
    assert subjects["removed"]["nan-cloud"] == "not finite, 20 points"


def vtp(form, packed, header):
    appended, arrays = b"", []
    values = {"Points": BALL.vertices.astype("f4"), "connectivity": BALL.faces, "offsets": 3 * np.arange(1, 321)}
    for name, array in values.items():
        data = array.tobytes()
        blocks = [zlib.compress(data[at : at + 1000]) for at in range(0, len(data), 1000)]
        sizes = [len(blocks), 1000, len(data) % 1000, *map(len, blocks)] if packed else [len(data)]
        start = np.array(sizes, header.lower()).tobytes()
        parts = [start, b"".join(blocks)] if packed else [start + data]
        content = b"".join(parts if form == "raw" else map(base64.b64encode, parts))
        text = {"ascii": " ".join(map(str, array.ravel())), "binary": content.decode("latin-1")}.get(form, "")
        place = f'format="{form}"' if text else f'format="appended" offset="{len(appended)}"'
        arrays.append(f'<DataArray type="{array.dtype.name.title()}" Name="{name}" {place}>{text}</DataArray>')
        appended += b"" if text else content
    compressor = 'compressor="vtkZLibDataCompressor"' * packed
    head = f'<VTKFile type="PolyData" header_type="{header}" {compressor}><PolyData><Piece><Points>{arrays[0]}</Points>'
    head += f"<Polys>{arrays[1]}{arrays[2]}</Polys></Piece></PolyData>"
    tail = f'<AppendedData encoding="{form}">\n_'.encode() + appended + b"\n</AppendedData>" if appended else b""
    return head.encode() + tail + b"</VTKFile>"


@pytest.mark.parametrize("form", ["ascii", "binary", "base64", "raw"])
@pytest.mark.parametrize(("packed", "header"), [(False, "UInt32"), (True, "UInt32"), (True, "UInt64")])
def test_vtp(tmp_path, form, packed, header):
    (tmp_path / "a.vtp").write_bytes(vtp(form, packed, header))
    scan = read_scan(tmp_path / "a.vtp")
    np.testing.assert_allclose(scan.vertices[scan.faces], BALL.triangles, atol=1e-6)


def test_gltf_with_its_data_beside_it(tmp_path):
    for name, data in trimesh.exchange.gltf.export_gltf(BALL.scene(), merge_buffers=True).items():
        (tmp_path / name).write_bytes(data)
    np.testing.assert_array_equal(read_scan(tmp_path / "model.gltf").faces, BALL.faces)
    next(tmp_path.glob("*.bin")).unlink()
    with pytest.raises(InputError, match="not beside it"):
        read_scan(tmp_path / "model.gltf")


def test_binary_strips_keep_their_winding(tmp_path):
    header = "ply\nformat binary_little_endian 1.0\nelement vertex 4\n" + "".join(
        f"property float {x}\n" for x in "xyz"
    )
    header += "element tristrips 1\nproperty list int int vertex_indices\nend_header\n"
    square = np.float32([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]])
    (tmp_path / "a.ply").write_bytes(header.encode() + square.tobytes() + np.int32([5, 0, 1, 2, 3, -1]).tobytes())
    assert read_scan(tmp_path / "a.ply").faces.tolist() == [[0, 1, 2], [2, 1, 3]]


@pytest.mark.parametrize("row", ["10 ,20 ,30", "10, 20, 30", "10,20,30", "10,0 20,0 30,0", "10,0;20;30", "10\t20\t30"])
def test_commas_in_rows_of_numbers(tmp_path, row):
    (tmp_path / "a.xyz").write_text(f"{row}\n{row}\n")
    assert read_scan(tmp_path / "a.xyz").vertices.tolist() == [[10, 20, 30]] * 2


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.ply", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("a.ply", b"<html>Not found</html>", "not in PLY format"),
        ("a.stl", b"v 0 0 0\n" * 20, "not in STL format"),
        ("a.xyz", b"1 2\n3 4\n", "three numbers"),
        ("a.png", b"no picture", "no image"),
    ],
)
def test_a_whole_file_is_not_called_cut_off(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause) as error:
        read_scan(tmp_path / name)
    assert "cut off" not in str(error.value)


@pytest.mark.parametrize(
    ("name", "extent"),
    [
        *((f"alpha/{name}", [101, 41]) for name in ("16bit.tif", "margin.png", "onepixel.png", "opaque.png")),
        *((f"frames/images/{name}.png", [148, 88]) for name in ("a", "framed")),
    ],
)
def test_silhouettes(case, name, extent):
    assert read_scan(case(f"outlines/{name}")).extent == pytest.approx(extent, abs=2)


def test_a_patterned_cut_out_is_traced_by_its_opacity(tmp_path):
    image = Image.new("RGBA", (200, 100))
    ImageDraw.Draw(image).ellipse([20, 20, 179, 79], "white")
    ImageDraw.Draw(image).ellipse([60, 40, 90, 60], "black")
    image.save(tmp_path / "a.png")
    assert read_scan(tmp_path / "a.png").extent == pytest.approx([160, 60], abs=2)


def test_a_shape_that_runs_off_its_image_is_faulty(case, tmp_path):
    subjects = screened(case("outlines/frames/images"), tmp_path)[0]
    assert subjects["status"].to_dict() == {"a": "ok", "cut": "faulty", "framed": "ok"}


def test_aligned_outlines_give_their_two_types_and_are_placed_alike(case, tmp_path):
    study = run(case("outlines/frames/turned"), tmp_path, questions=["types"], types=2, align=True, jobs=1)
    assert study.subjects.groupby("morphotype")["id"].agg(lambda ids: ids.str[:4].nunique()).tolist() == [1, 1]
    assert study.assign(case("outlines/frames/turned"), jobs=1)["morphotype"].equals(study.subjects["morphotype"])


@pytest.mark.parametrize(
    ("name", "left_out"),
    [
        ("missing/m9999.csv", {"b", "c"}),
        ("missing/one.nts", {"one"}),
        ("missing/s5.fcsv", {"s5"}),
        ("missing/scaled-code.tps", {"s05", "s08"}),
        *((f"missing/{name}", {"s05"}) for name in ("wide-9999.csv", "wide-minus999.csv")),
        ("missing/zeros.tps", {"s05", "s06"}),
        ("tps/a.tps", {"s3"}),
    ],
)
def test_missing_landmarks_in_every_format(case, name, left_out):
    assert set(read_landmarks(case(f"landmarks/{name}")).left_out) == left_out


@pytest.mark.parametrize(
    ("name", "faults"),
    [
        ("mirrored.tps", dict.fromkeys(["s04", "s09", "s17"], "mirror")),
        ("swapped.tps", {"s05": "swapped"}),
        ("slicer-order", {}),
    ],
)
def test_misdigitised_specimens_are_flagged_with_the_cause(case, tmp_path, name, faults):
    study = run(case(f"landmarks/mirrored/{name}"), tmp_path, questions=["archetypes"], archetypes=3)
    found = flagged(study.subjects.set_index("id"))
    assert found.keys() == faults.keys()
    assert all(faults[subject] in reason for subject, reason in found.items())
    assert not set(study.tables["archetypes"]["id"]) & set(faults)
    assert flagged(study.assign(case(f"landmarks/mirrored/{name}")).set_index("id")) == found


def test_slips_in_3d_at_any_angle(tmp_path):
    random = np.random.default_rng(0)
    specimens = random.normal(size=(12, 3)) + 0.04 * random.normal(size=(25, 12, 3))
    specimens[1, :, 2] *= -1
    specimens[2, [3, 7]] = specimens[2, [7, 3]]
    specimens[3, 5] += 3
    specimens[4] = specimens[4, random.permutation(12)]
    turns = Rotation.random(25, random_state=0).as_matrix()
    write_landmarks(tmp_path / "a.tps", specimens @ turns, [f"s{i}" for i in range(25)])
    found = flagged(screened(tmp_path / "a.tps", tmp_path / "study")[0])
    causes = {"s1": "mirror", "s2": "4 and 8 are swapped", "s3": "landmark 6 is far", "s4": "many times farther"}
    assert found.keys() == causes.keys()
    assert all(causes[subject] in reason for subject, reason in found.items())


def test_slicers_points_fit_slicers_mesh_and_points_off_it_are_refused(case, tmp_path):
    mesh, points = case("landmarks/slicer-lps/r.ply"), case("landmarks/slicer-lps/r.mrk.json")
    settings = {"questions": ["register"], "jobs": 1, "part": "foot"}
    assert (
        run(mesh, tmp_path / "a", registration={"landmarks": points}, **settings).subjects["residual_mean_mm"][0] < 0.3
    )
    for factor, cause in ((2, "lies off the scan"), (0.1, "bunched")):
        write_landmarks(tmp_path / "far.tps", read_landmarks(points).coordinates * factor, ["r"])
        with pytest.raises(NothingUsableError, match=cause):
            run(mesh, tmp_path / "b", registration={"landmarks": tmp_path / "far.tps"}, **settings)


@pytest.mark.parametrize("name", ["no-header.tsv", "rawcoord.tsv", "with-header.txt"])
def test_morphoj(case, tmp_path, name):
    study = run(case(f"landmarks/morphoj/{name}"), tmp_path, questions=[])
    assert (study.kind, study.subjects["id"][0], study.counts["ok"]) == ("landmarks", "s00", 30)


@pytest.mark.parametrize("axes", [2, 3])
def test_unnamed_coordinates_show_how_many_axes_they_have(tmp_path, axes):
    random = np.random.default_rng(0)
    specimens = (
        10 * random.normal(size=(6, axes)) + 5 * random.normal(size=(20, 1, axes)) + random.normal(size=(20, 6, axes))
    )
    pd.DataFrame(specimens.reshape(20, -1)).to_csv(tmp_path / "a.csv", header=False, index=False)
    np.testing.assert_allclose(read_landmarks(tmp_path / "a.csv").coordinates, specimens)


def test_tps_outlines_curves_images_and_groups(case, tmp_path):
    outlines = run(case("landmarks/tps/outlines.tps"), tmp_path, questions=[], jobs=1)
    assert (outlines.kind, outlines.counts["ok"]) == ("outlines", 12)
    subjects, notes = screened(case("landmarks/tps/curves.tps"), tmp_path, subjects=case("landmarks/tps/fish.csv"))
    assert subjects["lake"].notna().all()
    assert "Curves" in notes
    numbered = pd.DataFrame({"id": ["0", "1", "2"], "lake": list("abc")})
    assert screened(case("landmarks/tps/dig.tps"), tmp_path, subjects=numbered)[0]["lake"]["foot_B02"] == "b"
    assert read_landmarks(case("landmarks/tps/groups.txt")).columns["groups"].tolist() == ["Male", "Female"]


def test_markups(case, tmp_path):
    assert read_landmarks(case("landmarks/markups/five.mrk.json")).coordinates.shape == (5, 6, 3)
    assert read_landmarks(case("landmarks/markups/um.mrk.json")).coordinates[0, 0, 0] == pytest.approx(0.0383, abs=1e-4)
    folder = case("landmarks/mirrored/slicer-order")
    points = json.loads((folder / "s04.mrk.json").read_text())["markups"][0]["controlPoints"]
    usual = [each["label"] for each in json.loads((folder / "s00.mrk.json").read_text())["markups"][0]["controlPoints"]]
    by_label = {each["label"]: each["position"][2] for each in points}
    assert read_landmarks(folder).coordinates[4, :, 2].tolist() == [by_label[label] for label in usual]


@pytest.mark.parametrize("name", ["matrix.RData", "gpagen.rda", "frame_rownames.rds"])
def test_r_objects(case, name):
    landmarks = read_landmarks(case(f"landmarks/r/{name}"))
    assert (landmarks.coordinates.shape, landmarks.ids) == ((12, 6, 3), [f"s{i}" for i in range(1, 13)])


def test_one_of_two_arrays_is_chosen_by_name(case, tmp_path):
    path = case("landmarks/r/two.rda")
    with pytest.raises(InputError, match=r"FILE:NAME, from x, outlines"):
        read_landmarks(path)
    assert read_landmarks(f"{path}:outlines").coordinates.shape == (10, 20, 2)
    assert len(run(f"{path}:x", tmp_path, questions=[]).subjects) == 10


@pytest.mark.parametrize(
    "name",
    [
        "shapes/gorf.dat.rda",
        "shapes/brains.rda",
        "shapes/digit3.dat.rda",
        "geomorph/plethodon.rda",
        "landmark-files/slicer-json",
    ],
)
def test_published_specimens_are_sound(shared, tmp_path, name):
    assert not flagged(screened(shared(f"data/{name}"), tmp_path)[0])
