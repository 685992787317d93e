"""glTF files, binary or not."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from morphotype.errors import InputError
from morphotype.io.meshes.polygons import CUT_OFF, Arrays
from morphotype.libraries import loaded

_PACKINGS = {"KHR_draco_mesh_compression": "Draco", "EXT_meshopt_compression": "meshopt"}
_FAN = 6  # glTF's mode


def read_gltf(path: Path) -> Arrays:
    trimesh = loaded("trimesh")

    data = path.read_bytes()
    is_binary = path.suffix.lower() == ".glb"
    if is_binary and len(data) < int.from_bytes(data[8:12], "little"):
        raise InputError(CUT_OFF)
    _refuse_what_would_be_misread(
        json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")] if is_binary else data)
    )
    try:
        parts = trimesh.load_scene(path, file_type=path.suffix[1:].lower(), process=False, skip_materials=True).dump()
    except FileNotFoundError as error:
        raise InputError(
            "the file that holds its data is not beside it; copy that too, or export GLB", error
        ) from error
    meshes = [part for part in parts if isinstance(part, trimesh.Trimesh)]
    if not meshes:
        return np.concatenate([part.vertices for part in parts]), None
    return trimesh.util.append_faces([mesh.vertices for mesh in meshes], [mesh.faces for mesh in meshes])


def _refuse_what_would_be_misread(header: dict[str, Any]) -> None:
    primitives = [primitive for mesh in header.get("meshes", []) for primitive in mesh["primitives"]]
    if not primitives:
        raise InputError("the file holds no mesh; export the scan again")
    if packing := next(
        (name for extension, name in _PACKINGS.items() if extension in header.get("extensionsUsed", [])), None
    ):
        raise InputError(f"the mesh is compressed with {packing}; export it without compression")
    if any(header["accessors"][each["attributes"]["POSITION"]].get("normalized") for each in primitives):
        raise InputError("the coordinates are quantized (KHR_mesh_quantization); export them without quantization")
    if any(each.get("mode") == _FAN for each in primitives):
        raise InputError("the surface is saved as triangle fans; export it as triangles")
