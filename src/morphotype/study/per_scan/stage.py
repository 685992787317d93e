"""The per-scan stage: each scan on its own, in parallel, cached by content and by the settings that it depends on."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from morphotype.errors import InputError, SettingsError
from morphotype.io.sources import Source, digest_arrays
from morphotype.study.per_scan.cache import content_digests, fingerprint, read_record, write_record
from morphotype.study.per_scan.descriptors import Descriptor, Faces, Overview, Record
from morphotype.study.per_scan.prepared import Framing, Prepared
from morphotype.study.per_scan.workers import Failure, Workers

Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]
"""Wraps the iterable of a step, given the step's name and length."""

CACHE_VERSION = 1  # raise it whenever a descriptor's result changes
_WORTH_A_BAR = 3
_LARGEST_HELD = 5000  # bytes in a record's arrays; larger ones are read again when needed


def silent(items: Iterable[Any], _step: str, _total: int) -> Iterable[Any]:
    return items


class ScanStage:
    """Describes scans on demand.

    Attributes
    ----------
    keys : by id, a hash of the scan's content and of how it is framed.
    problems : by id, why a scan could not be described.
    """

    def __init__(
        self, sources: Sequence[Source], framing: Framing, cache: Path, workers: Workers, progress: Progress
    ) -> None:
        self.sources = {source.id: source for source in sources}
        self.framing, self.cache, self.workers, self.progress = framing, cache, workers, progress
        digests = content_digests(sources, cache / "digests", workers.jobs)
        self.keys = {
            each.id: fingerprint(CACHE_VERSION, framing, digest or each.id, digest_arrays(each.landmarks))
            for each, digest in zip(sources, digests, strict=True)
        }
        self._at_work = Lock()  # groups are fitted in threads, and share the workers
        self.problems: dict[str, str] = {}
        self._held: dict[tuple[str, Descriptor], Record] = {}

    def faces_of(self, subject: str) -> np.ndarray | None:
        return self.records([subject], Faces())[0]["faces"]

    def known(self, subject: str, descriptor: Descriptor) -> Record | None:
        """The record, if it has been made."""
        if (subject, descriptor) in self._held:
            return self._held[subject, descriptor]
        record = read_record(self._path(subject, descriptor))
        if (
            record is not None
            and sum(value.nbytes for value in record.values() if isinstance(value, np.ndarray)) <= _LARGEST_HELD
        ):
            self._held[subject, descriptor] = record
        return record

    def records(self, ids: Sequence[str], descriptor: Descriptor, step: str = "Describing scans") -> list[Record]:
        """For scans that are known to be readable."""
        found = {subject: self.known(subject, descriptor) for subject in ids}
        missing = [subject for subject, record in found.items() if record is None]
        self._make(dict.fromkeys(missing, (descriptor,)), step)
        found |= {subject: self.known(subject, descriptor) for subject in missing}
        if failed := [subject for subject in missing if found[subject] is None]:
            self.problems |= {
                subject: "its cached record vanished; run again" for subject in failed if subject not in self.problems
            }
            raise ScanFailedError(failed)
        return [record for subject in ids if (record := found[subject]) is not None]

    def describe(self, ids: Sequence[str], descriptors: Sequence[Descriptor], step: str) -> None:
        """Read each scan at most once for all the descriptors that are not cached."""
        wanted = {subject: [each for each in descriptors if not self._path(subject, each).exists()] for subject in ids}
        self._make({subject: missing for subject, missing in wanted.items() if missing}, step)

    def _make(self, wanted: dict[str, Sequence[Descriptor]], step: str) -> None:
        if not wanted:
            return
        jobs = {subject: (self.sources[subject], self.framing, each) for subject, each in wanted.items()}
        # A file that has never been read could crash a parser, hang or exhaust the memory.
        is_risky = any(self.sources[subject].path and Overview() in each for subject, each in wanted.items())
        track = self.progress if len(wanted) >= _WORTH_A_BAR else silent
        with self._at_work:
            for subject, outcome in track(self.workers.map(_describe, jobs, is_risky), step, len(wanted)):
                if isinstance(outcome, Failure):
                    remedy = "check it in a mesh viewer, or decimate it"
                    self.problems[subject] = f"{self.sources[subject].name}: the scan {outcome.cause}; {remedy}"
                elif isinstance(outcome, str):
                    self.problems[subject] = outcome
                else:
                    for descriptor, record in zip(wanted[subject], outcome, strict=True):
                        write_record(self._path(subject, descriptor), record)

    def _path(self, subject: str, descriptor: Descriptor) -> Path:
        return self.cache / fingerprint(self.keys[subject], descriptor)


class ScanFailedError(Exception):
    """Scans that could be read before have failed at a later step. `ScanStage.problems` says why."""


def _describe(source: Source, framing: Framing, descriptors: Sequence[Descriptor]) -> list[Record] | str:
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
