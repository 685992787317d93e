"""The per-scan stage: each scan on its own, in parallel, cached by content and by the settings that it depends on."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from morphotype.errors import InputError, SettingsError
from morphotype.io.sources import Source, digest_arrays
from morphotype.study.archive import load_tree, save_tree
from morphotype.study.descriptors import Descriptor, Faces, Framing, Prepared, Record

Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]
"""Wraps the iterable of a step, given the step's name and length."""

CACHE_VERSION = 1  # raise it whenever a descriptor's result changes
_WORTH_A_BAR = 3
_SCANS_PER_PROCESS = 60  # fewer do not repay a process's start, so threads take them


def silent(items: Iterable[Any], _step: str, _total: int) -> Iterable[Any]:
    return items


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


class ScanStage:
    """Describes scans on demand.

    Attributes
    ----------
    keys : by id, a hash of the scan's content and of how it is framed.
    problems : by id, why a scan could not be described.
    """

    def __init__(self, sources: Sequence[Source], framing: Framing, cache: Path, jobs: int, progress: Progress) -> None:
        self.sources = {source.id: source for source in sources}
        self.framing, self.cache, self.jobs, self.progress = framing, cache, effective_n_jobs(jobs), progress
        digests = Parallel(self.jobs, prefer="threads", batch_size=32)(delayed(source.digest)() for source in sources)
        self.keys = {
            source.id: fingerprint(CACHE_VERSION, framing, digest or source.id, digest_arrays(source.landmarks))
            for source, digest in zip(sources, digests, strict=True)
        }
        self.problems: dict[str, str] = {}
        self._records: dict[tuple[str, Descriptor], Record] = {}

    def prepare(self, subject: str) -> Prepared:
        return Prepared(self.sources[subject], self.framing)

    def faces_of(self, subject: str) -> np.ndarray | None:
        return self.records([subject], Faces())[0]["faces"]

    def known(self, subject: str, descriptor: Descriptor) -> Record | None:
        return self._records[subject, descriptor] if self._is_cached(subject, descriptor) else None

    def records(self, ids: Sequence[str], descriptor: Descriptor, step: str = "Describing scans") -> list[Record]:
        """For scans that are known to be readable."""
        self.describe(ids, [descriptor], step)
        if failed := [subject for subject in ids if (subject, descriptor) not in self._records]:
            raise ScanFailedError(failed)
        return [self._records[subject, descriptor] for subject in ids]

    def describe(self, ids: Sequence[str], descriptors: Sequence[Descriptor], step: str) -> None:
        """Read each scan at most once for all the descriptors that are not cached."""
        missing = {
            subject: wanted
            for subject in ids
            if (wanted := [descriptor for descriptor in descriptors if not self._is_cached(subject, descriptor)])
        }
        if not missing:
            return
        jobs = min(self.jobs, len(missing))
        backend = "loky" if len(missing) >= _SCANS_PER_PROCESS * 2 else "threading"
        show = self.progress if len(missing) >= _WORTH_A_BAR else silent
        outcomes = Parallel(jobs, backend=backend, return_as="generator", max_nbytes=None)(
            delayed(_describe)(self.sources[subject], self.framing, wanted) for subject, wanted in missing.items()
        )
        for outcome, (subject, wanted) in zip(show(outcomes, step, len(missing)), missing.items(), strict=True):
            if isinstance(outcome, str):
                self.problems[subject] = outcome
                continue
            for descriptor, record in zip(wanted, outcome, strict=True):
                self._records[subject, descriptor] = record
                save_tree(self._path(subject, descriptor), record)

    def _path(self, subject: str, descriptor: Descriptor) -> Path:
        return self.cache / f"{fingerprint(self.keys[subject], descriptor)}.npz"

    def _is_cached(self, subject: str, descriptor: Descriptor) -> bool:
        if (subject, descriptor) not in self._records:
            try:
                self._records[subject, descriptor] = load_tree(self._path(subject, descriptor))
            except Exception:  # absent or damaged in any way: it is made again
                return False
        return True


class ScanFailedError(Exception):
    """Scans that could be read before have failed at a later step. `ScanStage.problems` says why."""


def _describe(source: Source, framing: Framing, descriptors: list[Descriptor]) -> list[Record] | str:
    """The records, or the reason why there are none: one bad scan never ends a batch."""
    try:
        prepared = Prepared(source, framing)
        return [descriptor(prepared) for descriptor in descriptors]
    except SettingsError:
        raise
    except InputError as error:
        return f"{source.name}: {error}"
    except OSError as error:
        return f"{source.name}: the file cannot be opened ({error.strerror}); check that it exists and may be read"
    except Exception as error:
        return f"{source.name}: the scan could not be processed ({error!r}); check it in a mesh viewer"
