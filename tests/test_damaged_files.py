"""Whatever the damage, a reader gives a result or an `InputError`, and quickly."""

import struct
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from morphotype import InputError, read_landmarks, read_scan, read_table
from morphotype.io.tables.charts import read_chart

SAMPLES = {
    "a.obj": (read_scan, "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 5e-1\nf 1/1 2/1 \\\n3/1\nf -1 -2 -4\n"),
    "a.vtk": (
        read_scan,
        "# vtk DataFile Version 4.2\na\nASCII\nDATASET POLYDATA\nPOINTS 3 float\n0 0 0 1 0 0 0 1 0\nPOLYGONS 1 4\n3 0 1 2\n",
    ),
    "a.xyz": (read_scan, "x,y,z\n0,0,0\n1,2,3\n"),
    "a.xy": (read_scan, "0 0\n1 0\n1 1\n"),
    "a.tps": (read_landmarks, "LM=3\n1 2\n3 4\n5 1\nID=a\nSCALE=2\nLM=3\n1 2\n-1 -1\n5 1\nIMAGE=b.jpg\nSCALE=2\n"),
    "a.nts": (read_landmarks, '"note\n1 2L 6 1 -999 dim=2\na b\n1 2 3 4 5 1\n1 2 3 5 5 2\n'),
    "a.txt": (
        read_landmarks,
        "[individuals]\n1\n[landmarks]\n3\n[dimensions]\n2\n[names]\na\n[rawpoints]\n'#1\n1 2\n3 4\n5 1\n",
    ),
    "a.fcsv": (read_landmarks, "# CoordinateSystem = 0\na,1,2,3\nb,4,5,6\nc,1,5,2\n"),
    "long.csv": (read_landmarks, "id,landmark,x,y\na,1,0,0\na,2,1,0\na,3,1,1\n"),
    "table.csv": (read_table, 'Title\nid;mass;town\n;kg;\n01;71,5;"a;b"\n02;1.080,5;c\nTotal;1;\n'),
    "chart.csv": (read_chart, "size,chest_min,chest_max,waist\nM,94,102,80-88\n"),
}
EDITS = st.lists(
    st.tuples(
        st.floats(0, 1),
        st.integers(0, 12),
        st.sampled_from(
            [b"", b"\n", b"-", b"0", b"9" * 25, b"nan", b"1e999", b",", b'"', b"\\", b"\0", b"\xff", b"=", b" "]
        ),
    ),
    max_size=4,
)


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=150)
@given(edits=EDITS)
@example(edits=[])
def test_our_parsers_survive_edits(tmp_path, name, edits):
    read, text = SAMPLES[name]
    data = text.encode()
    for place, removed, inserted in edits:
        at = int(place * len(data))
        data = data[:at] + inserted + data[at + removed :]
    (tmp_path / name).write_bytes(data)
    with suppress(*[InputError] * bool(edits)):
        assert read(tmp_path / name) is not None


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_a_header_that_claims_a_billion_is_refused_under_a_cap(tmp_path):
    n, xyz = 10**9, "".join(f"property float {axis}\n" for axis in "xyz")
    files = {
        "text.ply": f"ply\nformat ascii 1.0\nelement vertex {n}\n{xyz}end_header\n0 0 0\n".encode(),
        "binary.ply": f"ply\nformat binary_little_endian 1.0\nelement vertex {n}\n{xyz}end_header\n".encode(),
        "a.stl": bytes(80) + struct.pack("<I", n) + bytes(50),
        "a.off": f"OFF\n{n} {n} 0\n0 0 0\n".encode(),
        "a.pcd": b"VERSION .7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\n"
        + f"WIDTH {n}\nHEIGHT 1\nPOINTS {n}\nDATA binary\n".encode(),
        "a.vtk": SAMPLES["a.vtk"][1].replace("POINTS 3", f"POINTS {n}").encode(),
        "a.nts": f"1 {n}L 6 0 dim=2\na b\n".encode(),
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (n, 3, 3)})
    script = (
        "import pathlib, resource, sys, morphotype as m\n"
        "resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))\n"
        "for path in pathlib.Path(sys.argv[1]).iterdir():\n"
        "    try: (m.read_landmarks if path.suffix in ('.nts', '.npy') else m.read_scan)(path)\n"
        "    except m.InputError as error: print(path.name in str(error))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, tmp_path], capture_output=True, text=True, timeout=60, check=True
    )
    assert done.stdout.split() == ["True"] * 8
