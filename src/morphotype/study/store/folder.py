"""The study's folder: claiming it, writing it and reading it back."""

import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock, Timeout

from morphotype.analyses.archetypal.estimators import Archetypoids
from morphotype.analyses.charts import Boxes, GradedChart
from morphotype.analyses.local import ExcessScreen, ResidualScreen
from morphotype.analyses.screening import LateSingletons
from morphotype.analyses.types import Morphotypes
from morphotype.errors import InputError, SettingsError
from morphotype.io.sources import STUDY_MARKER
from morphotype.io.tables.writing import write_csv, write_workbook
from morphotype.spaces.currents.embedding import CurrentsEmbedding
from morphotype.spaces.measurements import MeasurementFeatures
from morphotype.spaces.modes import PrincipalModes
from morphotype.spaces.procrustes.tangent import TangentCoordinates
from morphotype.spaces.topology.estimators import PersistenceSilhouettes, WassersteinDistances
from morphotype.study.cohort import Cohort
from morphotype.study.correspondence import Correspondence
from morphotype.study.per_scan.descriptors import Topology
from morphotype.study.per_scan.registered import Registered
from morphotype.study.results import Fit, Result, Study
from morphotype.study.spaces.kinds import CurrentsSpace, MeasurementSpace, ProcrustesSpace, TopologySpace
from morphotype.study.store.archive import load_tree, save_tree
from morphotype.study.store.exports import write_models

FORMAT_VERSION = 1

_STORED_CLASSES = {
    stored.__name__: stored
    for stored in (
        *(
            Fit,
            Result,
            Correspondence,
            Registered,
            Topology,
            TopologySpace,
            CurrentsSpace,
            ProcrustesSpace,
            MeasurementSpace,
        ),
        *(PersistenceSilhouettes, WassersteinDistances, CurrentsEmbedding, TangentCoordinates, MeasurementFeatures),
        *(ExcessScreen, ResidualScreen, PrincipalModes, LateSingletons, Morphotypes, GradedChart, Boxes, Archetypoids),
    )
}
_OUR_NAMES = (
    *("study.json", "report.html", "subjects.csv", "morphotypes.csv", "discrimination.csv", "tape_comparison.csv"),
    *(
        "size_chart.csv",
        "size_scores.csv",
        "size_clusters.csv",
        "archetypes.csv",
        "scores.csv",
        "tables.xlsx",
        "pseudonyms.csv",
    ),
    *("aligned.csv", "aligned.tps", "aligned.mrk.json", "models", "registered", "state", "cache"),
)
_MARKER_TEXT = "The folder above is a morphotype study. This cache holds personal data, and may be deleted.\n"


def load(folder: str | os.PathLike[str]) -> Study:
    """Open a saved study. Nothing in it is run as code."""
    folder = Path(folder)
    header = _header(folder)
    if header is None:
        raise InputError(f"{folder}: holds no study.json of a morphotype study; name the folder that --out named")
    try:
        stored = load_tree(folder / "state" / Path(header["state"]).name, _STORED_CLASSES)
        return Study(**stored, settings=header["settings"], versions=header["versions"], folder=folder)
    except Exception as error:  # zipfile, NumPy and json each raise their own
        raise InputError(f"{folder}: the saved state is missing or damaged ({error!r}); run the study again") from error


@contextmanager
def claimed(folder: Path, inputs: Iterable[Path]) -> Iterator[Study | None]:
    """Make sure that writing a study here destroys nothing of the user's, and keep other runs out.

    Gives the study that the folder holds, if any.
    """
    if folder.exists() and not folder.is_dir():
        raise SettingsError(f"{folder}: is a file; give a folder as --out")
    ours = [folder.resolve() / name for name in _OUR_NAMES]
    for path in inputs:
        if any(path.resolve().is_relative_to(own) for own in ours):
            raise SettingsError(f"{path}: is an input, and the study would overwrite it; copy it out of {folder} first")
    header = _header(folder)
    if (
        header is None
        and not (folder / STUDY_MARKER).exists()
        and (taken := [own for own in ours if own.is_file() or any(own.glob("*"))])
    ):
        raise SettingsError(f"{folder}: holds a {taken[0].name} that is not from a study; choose another --out")
    marker = folder / STUDY_MARKER
    marker.parent.mkdir(parents=True, exist_ok=True)
    marker.write_text(_MARKER_TEXT, "utf-8")
    try:
        lock = FileLock(marker.with_name("lock")).acquire(timeout=0)
    except Timeout:
        raise SettingsError(f"{folder}: another run is at work there; wait for it, or choose another --out") from None
    with lock:
        for leftover in marker.parent.glob("staging*"):  # of a run that was killed
            shutil.rmtree(leftover, ignore_errors=True)
        try:
            earlier = load(folder)
        except InputError:
            earlier = None
        yield earlier


def save(study: Study, cohort: Cohort, report: str, folder: Path) -> None:
    """Write everything aside, then move it in with `study.json` last: a failure leaves the earlier study whole."""
    # A run that is killed while it moves its files in has listed them here, so that the next one can tidy up.
    pending = folder / "cache" / "pending.txt"
    earlier_files = (_header(folder) or {}).get("files", []) + (
        pending.read_text("utf-8").splitlines() if pending.exists() else []
    )
    with TemporaryDirectory(prefix="staging", dir=folder / "cache") as temporary:
        staging = Path(temporary)
        for name in ("models", "registered", "state"):
            (staging / name).mkdir()
        state = f"state/{uuid.uuid4().hex}.npz"
        save_tree(
            staging / state, {name: getattr(study, name) for name in ("subjects", "results", "frames", "input_notes")}
        )
        for stem, table in ({"subjects": study.subjects} | study.tables).items():
            write_csv(table, staging / f"{stem}.csv")
        write_workbook({"subjects": study.subjects} | study.tables, staging / "tables.xlsx")
        if cohort.pseudonyms is not None:
            write_csv(cohort.pseudonyms, staging / "pseudonyms.csv")
        write_models(study, cohort, staging)
        (staging / "report.html").write_text(report, "utf-8")

        files = sorted(path.relative_to(staging).as_posix() for path in staging.rglob("*") if path.is_file())
        header = {
            "format": "morphotype study",
            "format_version": FORMAT_VERSION,
            "settings": study.settings
            | {name: result.settings.get(name, {}) for name, result in study.results.items()},
            "versions": study.versions,
            "summary": study.counts | {f"{stem}_rows": len(table) for stem, table in study.tables.items()},
            "notes": study.notes,
            "state": state,
            "files": files,
        }
        (staging / "study.json").write_text(json.dumps(header, indent=2, ensure_ascii=False), "utf-8")
        pending.write_text("\n".join([*earlier_files, *files]), "utf-8")
        for name in [*files, "study.json"]:
            (folder / name).parent.mkdir(exist_ok=True)
            (staging / name).replace(folder / name)
    for name in set(earlier_files) - set(files):
        if name and Path(name).parts[0] in _OUR_NAMES and ".." not in Path(name).parts:
            (folder / name).unlink(missing_ok=True)
    pending.unlink()
    study.folder, study.settings = folder, header["settings"]  # type: ignore[assignment]


def _header(folder: Path) -> dict[str, Any] | None:
    try:
        header = json.loads((folder / "study.json").read_bytes())
    except (OSError, ValueError):
        return None
    if not isinstance(header, dict) or header.get("format") != "morphotype study":
        return None
    if header["format_version"] > FORMAT_VERSION:
        raise SettingsError(
            f"{folder}: the study has format version {header['format_version']}, and this morphotype reads up to "
            f"{FORMAT_VERSION}; upgrade morphotype"
        )
    return header
