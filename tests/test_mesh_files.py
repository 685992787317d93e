import meshio
import numpy as np
import pytest
import trimesh
from pypcd4 import Encoding, PointCloud

from morphotype import InputError, read_scan
from morphotype.io.sources import find_sources

BALL = trimesh.creation.icosphere(3)
SQUARE = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0.5]]


def polydata(path, binary, version):
    def numbers(array, kind):
        return (array.astype(kind).tobytes() if binary else " ".join(map(str, array.ravel())).encode()) + b"\n"

    n = len(BALL.faces)
    data = f"# vtk DataFile Version {version}\nball\n{'BINARY' if binary else 'ASCII'}\nDATASET POLYDATA\n".encode()
    data += b"POINTS %d float\n" % len(BALL.vertices) + numbers(BALL.vertices, ">f4")
    if version == "5.1":
        data += b"POLYGONS %d %d\nOFFSETS vtktypeint64\n" % (n + 1, 3 * n) + numbers(3 * np.arange(n + 1), ">i8")
        data += b"CONNECTIVITY vtktypeint64\n" + numbers(BALL.faces, ">i8")
    else:
        data += b"POLYGONS %d %d\n" % (n, 4 * n) + numbers(np.insert(BALL.faces, 0, 3, axis=1), ">i4")
    path.write_bytes(data)


MESH_WRITERS = {
    **dict.fromkeys(["a.obj", "a.ply", "a.stl", "a.off", "a.glb"], BALL.export),
    "UPPER.OBJ": lambda path: BALL.export(path, "obj"),
    "text.ply": lambda path: BALL.export(path, encoding="ascii"),
    "text.stl": lambda path: BALL.export(path, "stl_ascii"),
    "grid.vtk": meshio.Mesh(BALL.vertices, [("triangle", np.array(BALL.faces))]).write,
    "text4.vtk": lambda path: polydata(path, False, "4.2"),
    "binary4.vtk": lambda path: polydata(path, True, "4.2"),
    "text5.vtk": lambda path: polydata(path, False, "5.1"),
    "binary5.vtk": lambda path: polydata(path, True, "5.1"),
}
CLOUD_WRITERS = {
    "a.ply": trimesh.PointCloud(BALL.vertices).export,
    "a.glb": trimesh.PointCloud(BALL.vertices).export,
    "a.xyz": lambda path: np.savetxt(path, np.hstack([BALL.vertices] * 2)),
    "header.xyz": lambda path: np.savetxt(path, BALL.vertices, delimiter=",", header="x,y,z", comments=""),
    "commas.xyz": lambda path: path.write_text(
        "\n".join(";".join(map(str, v)).replace(".", ",") for v in BALL.vertices)
    ),
    "a.obj": lambda path: path.write_text("\n".join("v {:.8f} {:.8f} {:.8f}".format(*v) for v in BALL.vertices)),
    **{
        f"{encoding.value}.pcd": lambda path, e=encoding: PointCloud.from_xyz_points(BALL.vertices).save(path, e)
        for encoding in (Encoding.ASCII, Encoding.BINARY, Encoding.BINARY_COMPRESSED)
    },
}


@pytest.mark.parametrize("name", MESH_WRITERS)
def test_meshes_read_back(tmp_path, name):
    MESH_WRITERS[name](tmp_path / name)
    scan = read_scan(tmp_path / name)
    assert len(scan.vertices) == len(BALL.vertices)
    np.testing.assert_allclose(scan.vertices[scan.faces], BALL.triangles, atol=1e-6)
    if not name.endswith("stl"):
        np.testing.assert_array_equal(scan.faces, BALL.faces)


@pytest.mark.parametrize("name", CLOUD_WRITERS)
def test_clouds_read_back(tmp_path, name):
    CLOUD_WRITERS[name](tmp_path / name)
    scan = read_scan(tmp_path / name)
    assert scan.faces is None
    np.testing.assert_allclose(scan.vertices, BALL.vertices, atol=1e-6)


@pytest.mark.parametrize("share", [0.2, 0.6])
@pytest.mark.parametrize("name", MESH_WRITERS)
def test_cut_off_files_are_refused(tmp_path, name, share):
    path = tmp_path / name
    MESH_WRITERS[name](path)
    data = path.read_bytes()
    path.write_bytes(data[: int(share * len(data))].rstrip(b" \nfv")[:-1])  # OBJ cannot show a cut between lines
    with pytest.raises(InputError, match=f"{name}.*cut off"):
        read_scan(path)


@pytest.mark.parametrize("content", [b"", b"Dear colleague,\nthe scans follow.\n", bytes(range(256)) * 8])
@pytest.mark.parametrize("suffix", ["obj", "ply", "stl", "off", "glb", "xyz", "pcd", "vtk", "docx"])
def test_other_content_is_refused_by_name(tmp_path, suffix, content):
    (tmp_path / f"bad.{suffix}").write_bytes(content)
    with pytest.raises(InputError, match=f"bad.{suffix}"):
        read_scan(tmp_path / f"bad.{suffix}")


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_obj_keeps_one_vertex_per_line(tmp_path, line_end):
    text = (
        "\ufeffv 0 0 0 1 0 0\nmtllib gone.mtl\nv\t1 0 0 # note\nv 9 9 9\n  v 1 1 0\nv 0 1 5e-1\nvt 0 0\nvt 1 1\nvn 0 0 1\n"
        "g one\nusemtl skin\nf 1/1/1 2/2/1 4/1/1 5/2/1\ng two\nusemtl cloth\nf -1/1 -2/2 -5/2"
    )
    (tmp_path / "a.obj").write_bytes(text.replace("\n", line_end).encode())
    scan = read_scan(tmp_path / "a.obj")
    assert scan.vertices.tolist() == [*SQUARE[:2], [9, 9, 9], *SQUARE[2:]]
    assert scan.faces.tolist() == [[0, 1, 3], [0, 3, 4], [4, 3, 0]]
    assert scan.extent.tolist() == [1, 1, 0.5]


@pytest.mark.parametrize("faces", [["4 0 1 2 3"], ["4 0 1 2 3", "4 3 2 1 0"], ["4 0 1 2 3", "3 0 1 3"]])
def test_ply_polygons_become_triangles(tmp_path, faces):
    header = "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\n"
    header += f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    (tmp_path / "a.ply").write_text(header + "\n".join([*(" ".join(map(str, v)) for v in SQUARE), *faces]) + "\n")
    scan = read_scan(tmp_path / "a.ply")
    assert scan.vertices.tolist() == SQUARE
    assert len(scan.faces) == sum(int(face[0]) - 2 for face in faces)


@pytest.mark.parametrize(("text", "cause"), [("v 0 0 nan\n", "not finite"), ("v 0 0 0\nf 1 2 3\n", "only 1")])
def test_impossible_meshes_are_refused(tmp_path, text, cause):
    (tmp_path / "a.obj").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_scan(tmp_path / "a.obj")


def test_ids_are_distinct_and_folders_can_give_the_sex(tmp_path):
    for name in ["men/s1.obj", "Women/s1.obj", "men/s2.obj", "men/s2.ply", "men/s3.obj", "men/._s3.obj", "men/a.mtl"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    sources = find_sources([tmp_path, tmp_path / "men/s3.obj"])
    sexes = {source.id: source.columns["sex"] for source in sources}
    assert sexes == {"Women/s1": "Women", "men/s1": "men", "s2.obj": "men", "s2.ply": "men", "s3": "men"}


def test_archives_give_a_subject_per_row(tmp_path):
    np.savez(tmp_path / "a.npz", vertices=[SQUARE] * 2, faces=[[0, 1, 2]], ids=["0013", "b"], age=np.float32([41.3, 7]))
    np.savez(tmp_path / "pickled.npz", vertices=np.array([None]))
    first, second, pickled = find_sources([tmp_path])
    assert (first.id, first.columns, second.id) == ("0013", {"age": 41.3}, "b")
    with pytest.raises(InputError, match="Python objects"):
        pickled.read()
