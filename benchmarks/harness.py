"""Timing, data and the rows of the table."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from morphotype import Scan

SHARED = Path(os.environ.get("MORPHOTYPE_SHARED", Path(__file__).parents[2] / "shared"))


@dataclass
class Row:
    case: str
    ours: str
    peer: str
    result: str
    target: str
    met: bool


def seconds(function, repeats=3):
    """The least CPU time of some calls, and the last result. The first call of ours includes loading its kernels."""
    best = np.inf
    for _ in range(repeats):
        start = time.process_time()
        result = function()
        best = min(best, time.process_time() - start)
    return best, result


def duration(value):
    return f"{value:,.1f} s" if value >= 1 else f"{value * 1e3:.3g} ms" if value >= 1e-3 else f"{value * 1e6:.3g} µs"


def speed_row(case, ours, peer_name, peer, target):
    ratio = peer / ours
    shown = f"{ratio:,.{1 if ratio < 100 else 0}f}×"
    return Row(case, duration(ours), f"{peer_name}: {duration(peer)}", shown, f"{target:,g}×", ratio >= target)


def in_own_process(code):
    """Wall seconds and peak gigabytes of a fresh Python that runs `code`."""
    start = time.perf_counter()
    report = "\nprint(next(line for line in open('/proc/self/status') if 'VmHWM' in line).split()[1])"
    done = subprocess.run([sys.executable, "-c", code + report], check=True, capture_output=True, text=True)
    return time.perf_counter() - start, int(done.stdout.split()[-1]) * 1024 / 1e9


@cache
def spring():
    """The SPRING scans by id, in mm. The first 154 are men."""
    with np.load(SHARED / "data/spring/spring.npz") as data:
        faces, bodies = data["faces"].astype(np.int64), data["vertices"].astype(float) * 1000
        return {str(name): Scan(body, faces) for name, body in zip(data["ids"], bodies, strict=True)}


def mannequins(name, folder=SHARED / "data/mannequins"):
    """Synthetic `adults`, `children` or `feet`: vertices [n, v, 3] in mm, faces and sex."""
    with np.load(folder / f"{name}.npz") as model:
        return (
            model["mean"] + np.tensordot(model["scores"], model["modes"].astype("f4"), 1),
            model["faces"],
            model["sex"],
        )
