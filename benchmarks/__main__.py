"""`python -m benchmarks [NAME...]` prints the tables of docs/figures.md, and fails if a target is missed."""

import os
import sys
from importlib import import_module

# One thread on each side. These must be set before NumPy loads.
os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))

SUITES = ("topology", "shapes", "quality", "registration", "study", "scale")

missed = 0
for name in sys.argv[1:] or SUITES:
    suite = import_module(f"benchmarks.{name}")
    print(f"\n### {suite.__doc__.splitlines()[0].rstrip('.')}\n")
    print("| Case | morphotype | Peer | Result | Target |\n|---|---|---|---|---|")
    for row in suite.rows():
        print(
            f"| {row.case} | {row.ours} | {row.peer} | {row.result} | {row.target}{'' if row.met else ', missed'} |",
            flush=True,
        )
        missed += not row.met
sys.exit(1 if missed else 0)
