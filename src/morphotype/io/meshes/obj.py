"""Wavefront OBJ, with one vertex per `v` line in file order.

General loaders split vertices at texture seams and drop unused ones, which destroys correspondence between scans.
"""

import numpy as np

from morphotype.compiled import kernel
from morphotype.errors import InputError
from morphotype.io.meshes.polygons import CUT_OFF, weld

_SPACE, _NEWLINE, _RETURN, _HASH, _BACKSLASH, _MINUS, _ZERO, _NINE, _V, _F = b" \n\r#\\-09vf"
# A whole surface has two triangles to a vertex, and loose ones have a third. Small meshes follow no rule.
_PART_OF_A_SURFACE, _FEWEST_JUDGED = (0.55, 1.6), 500


def parse_obj(data: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Vertices [n, 3], the polygons' corners in one list, and each polygon's count of corners."""
    text = np.frombuffer(data.removeprefix(b"\xef\xbb\xbf"), np.uint8)
    coordinates, corners, sizes, bad_line = _split_lines(text)
    if bad_line:
        is_last = bad_line >= data.rstrip().count(b"\n") + 1
        raise InputError(CUT_OFF if is_last else f"line {bad_line} is no valid vertex or face; export the scan again")
    # Some exporters write numbers as their locale does.
    vertices = np.fromstring(coordinates.tobytes().replace(b",", b"."), sep=" ").reshape(-1, 3)
    if vertices.size != np.count_nonzero(coordinates == _SPACE):  # before 2.3, NumPy stops at a bad number
        raise InputError("a vertex has a coordinate that is no number; export the scan again")
    if not data[-1:].isspace() and _ends_early(data, vertices, corners, len(sizes)):
        raise InputError(CUT_OFF)
    return vertices, corners, sizes


def _ends_early(data: bytes, vertices: np.ndarray, corners: np.ndarray, n_faces: int) -> bool:
    """Whether a file with no final line break was cut. OBJ declares no counts, so only its content can tell."""
    if len(corners):
        is_used = np.isin(np.arange(len(vertices)), corners)
        if (~is_used).sum() > max(100, len(vertices) / 100):
            return True
        places = len(weld(vertices[is_used])[0])
        return (
            places > _FEWEST_JUDGED
            and _PART_OF_A_SURFACE[0] < (len(corners) - 2 * n_faces) / places < _PART_OF_A_SURFACE[1]
        )
    *earlier, last = data[-2000:].splitlines()[-20:]
    if not last.startswith((b"v ", b"v\t")):
        return last.startswith((b"v", b"f")) and len(last.split()) < 3 + last.startswith(b"vn")
    decimals = [len(line.split()[-1].partition(b".")[2]) for line in [*earlier, last] if line.startswith(b"v ")]
    return len(set(decimals[:-1])) == 1 and decimals[-1] < decimals[0]


@kernel
def _next_word(text: np.ndarray, at: int) -> tuple[int, int]:
    """Start and end of the next word on this line. They are equal where the line or its content ends."""
    while at < len(text):
        if text[at] == _BACKSLASH:  # the line goes on after the break
            while at < len(text) and text[at] != _NEWLINE:
                at += 1
        elif text[at] in (_NEWLINE, _RETURN, _HASH):
            return at, at
        elif text[at] > _SPACE:
            break
        at += 1
    end = at
    while end < len(text) and text[end] > _SPACE and text[end] != _HASH and text[end] != _BACKSLASH:
        end += 1
    return at, end


@kernel
def _split_lines(text: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """The text of all coordinates, the faces' corners and sizes, and the number of the first bad line or 0."""
    coordinates = np.empty(len(text) + 1, np.uint8)
    corners = np.empty(len(text) // 2 + 1, np.int64)
    sizes = np.empty(len(text) // 2 + 1, np.int64)
    n_characters, n_vertices, n_corners, n_faces = 0, 0, 0, 0
    at, line, bad = 0, 0, False
    while at < len(text) and not bad:
        line += 1
        start, at = _next_word(text, at)
        keyword = text[start] if at == start + 1 else 0
        if keyword == _V:
            n_vertices += 1
            for _ in range(3):
                start, at = _next_word(text, at)
                bad |= start == at
                for character in range(start, at):
                    coordinates[n_characters] = text[character]
                    n_characters += 1
                coordinates[n_characters] = _SPACE
                n_characters += at > start
        elif keyword == _F:
            first = n_corners
            start, at = _next_word(text, at)
            while start < at:
                relative = text[start] == _MINUS
                start += relative
                index = 0
                while start < at and _ZERO <= text[start] <= _NINE and index < 1 << 40:
                    index = 10 * index + text[start] - _ZERO
                    start += 1
                bad |= index == 0
                corners[n_corners] = n_vertices - index if relative else index - 1
                n_corners += 1
                start, at = _next_word(text, at)
            sizes[n_faces] = n_corners - first
            bad |= sizes[n_faces] < 3
            n_faces += 1
        while at < len(text) and text[at] != _NEWLINE and text[at] != _RETURN:
            at += 1
        at += 2 if at + 1 < len(text) and text[at] == _RETURN and text[at + 1] == _NEWLINE else 1
    return coordinates[:n_characters], corners[:n_corners], sizes[:n_faces], line if bad else 0
