"""One call from inputs to a saved study with its report."""

import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from morphotype.errors import NothingUsableError, SettingsError
from morphotype.geometry.scan import Scan
from morphotype.io.meshes import MESH_SUFFIXES
from morphotype.io.sources import Source, find_sources
from morphotype.report.page import render_report
from morphotype.study.folder import claim, save
from morphotype.study.pipeline import QUESTIONS, make_study
from morphotype.study.results import Study
from morphotype.study.settings import make_settings
from morphotype.study.stage import Progress

PathLike = str | os.PathLike[str]


def run(
    inputs: PathLike | Iterable[PathLike] | Mapping[str, Scan],
    out: PathLike,
    *,
    questions: Collection[str] | None = None,
    config: PathLike | None = None,
    progress: Progress = lambda items, _step, _total: items,
    note: str = "",
    **settings: Any,
) -> Study:
    """Analyse scans, and write the study and its report into `out`.

    Parameters
    ----------
    inputs : folders, scan files and `.npz` archives, or scans by id.
    out : the study's folder. If it holds a study, its cache is used and the results that still hold are kept.
    questions : some of `screen` and `types`; all by default. Scans are always screened.
    config : a TOML file of settings, which `settings` override.
    progress : called with each long step's iterable, name and length; returns the iterable.
    note : a sentence for the top of the report.
    **settings : such as `by="sex"`, `subjects="people.csv"`, `types=6` or `types={"count": 6, "method": "pam"}`.

    Raises
    ------
    SettingsError : the call is wrong.
    NothingUsableError : no scan is sound. `subjects.csv` gives each one's reason, unless `out` held a study before:
        that is then left as it was.
    """
    checked = make_settings(settings, None if config is None else Path(config))
    asked = set(QUESTIONS if questions is None else questions)
    if unknown := sorted(asked - set(QUESTIONS)):
        raise SettingsError(f"there is no question {unknown[0]!r}; choose from {', '.join(QUESTIONS)}")
    if isinstance(inputs, Mapping):
        paths = []
        sources = [Source(str(name), str(name), arrays=(scan.vertices, scan.faces)) for name, scan in inputs.items()]
    else:
        paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else [Path(path) for path in inputs]
        sources = find_sources(paths)
    if not sources:
        raise NothingUsableError(
            f"no scans were found in {', '.join(map(str, paths)) or 'the input'}; "
            f"scans are files that end in {', '.join(MESH_SUFFIXES)} or .npz"
        )

    folder = Path(out)
    earlier = claim(folder, [*paths, checked.subjects] if isinstance(checked.subjects, Path) else paths)
    study, models = make_study(sources, checked, asked, earlier, folder / "cache", progress)
    is_usable = study.counts["ok"] > 0
    if is_usable or earlier is None or not earlier.counts["ok"]:
        save(study, models, render_report(study, note), folder)
    if not is_usable:
        first, counts = study.subjects.iloc[0], study.counts
        raise NothingUsableError(
            f"no scan is usable ({counts['faulty']} faulty, {counts['unreadable']} unreadable). "
            f"The first, {first['id']}: {first['reason']}"
        )
    return study
