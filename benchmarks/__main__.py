"""`python -m benchmarks [NAME...]` prints the tables of docs/figures.md, and fails if a target is missed."""

import os
import sys
from importlib import import_module

# One thread on each side. These must be set before NumPy loads.
os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))

SUITES = (
    "topology",
    "shapes",
    "study",
    "commands",
    "functions",
    "scale",
    "quality",
    "rescans",
    "surveys",
    "registration",
)

missed = 0
for name in sys.argv[1:] or SUITES:
    suite, heading = import_module(f"benchmarks.{name}"), None
    print(f"\n### {suite.__doc__.splitlines()[0].rstrip('.')}")
    for row in suite.rows():
        if row.heading != heading:
            heading = row.heading
            print(f"\n| {' | '.join(heading)} |\n{'|---' * len(heading)}|")
        print(f"| {' | '.join(row.cells)} |", flush=True)
        missed += not row.met
sys.exit(1 if missed else 0)
