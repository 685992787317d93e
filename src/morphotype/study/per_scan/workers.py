"""Run one job per scan on threads, processes or a Dask cluster. A scan that kills or stalls a worker ends nothing else."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import dataclass
from multiprocessing import current_process
from typing import Any

from joblib import effective_n_jobs
from joblib.externals.loky import get_reusable_executor

from morphotype.errors import SettingsError
from morphotype.threads import in_threads

Job = tuple[Any, ...]

_FEWEST_FOR_PROCESSES = 60  # fewer scans do not repay the start of a process
_USUAL_TIMEOUT = 600.0
_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    # Or glibc returns each scan's arrays to the system, and the next scan spends a tenth of its time on page faults.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
}


@dataclass(frozen=True)
class Failure:
    """What became of a job that gave no answer."""

    cause: str


@dataclass
class Workers:
    """`timeout` is in seconds a scan. Giving it puts all work into processes, since only those can be stopped."""

    jobs: int = -1
    timeout: float | None = None
    scheduler: str | None = None
    _processes: int = 0  # how many have been started

    def map(
        self, function: Callable[..., Any], jobs: Mapping[str, Job], is_risky: bool = True
    ) -> Iterator[tuple[str, Any]]:
        """Each job's name and result, or `Failure`, in any order. Only a few jobs that are not risky stay in this process."""
        wants_processes = is_risky or self.timeout or self._processes or len(jobs) >= _FEWEST_FOR_PROCESSES
        if self.scheduler:
            yield from self._on_cluster(function, jobs)
        elif wants_processes and not current_process().daemon:  # a daemon may have no children
            self._processes = max(self._processes, min(effective_n_jobs(self.jobs), len(jobs)))
            yield from self._in_processes(function, jobs, self._processes)
        else:
            yield from zip(jobs, in_threads(lambda job: function(*job), jobs.values(), self.jobs), strict=True)

    def _in_processes(
        self, function: Callable[..., Any], jobs: Mapping[str, Job], count: int
    ) -> Iterator[tuple[str, Any]]:
        waiting, timeout = deque(jobs), self.timeout or _USUAL_TIMEOUT
        while waiting:
            suspects: list[str] = []
            yield from _until_trouble(function, jobs, waiting, count, 2 * count, timeout, suspects)
            for name in suspects:  # alone, a job can be blamed for what happens
                guilty: list[str] = []
                start = time.monotonic()
                yield from _until_trouble(function, jobs, deque([name]), count, 1, timeout, guilty)
                if guilty:
                    is_late = time.monotonic() - start >= timeout
                    yield (
                        name,
                        Failure(
                            f"took more than {timeout:g} s"
                            if is_late
                            else "ended its worker, perhaps for lack of memory"
                        ),
                    )

    def _on_cluster(self, function: Callable[..., Any], jobs: Mapping[str, Job]) -> Iterator[tuple[str, Any]]:
        """Dask itself gives the jobs of a lost worker to another."""
        try:
            from distributed import Client, KilledWorker, as_completed
        except ImportError as error:
            raise SettingsError("--scheduler needs Dask; install morphotype with its `cluster` extra") from error
        try:
            client = Client(self.scheduler, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise SettingsError(f"{self.scheduler}: no Dask scheduler answers there; check the address") from error
        with client:
            waiting, finished = deque(jobs), as_completed(loop=client.loop)
            running: dict[Any, str] = {}
            while waiting or running:
                while waiting and len(running) < 4 * max(1, sum(client.nthreads().values())):
                    name = waiting.popleft()
                    running[future := client.submit(function, *jobs[name], pure=False)] = name
                    finished.add(future)
                for future in finished.next_batch():
                    try:
                        result = future.result()
                    except KilledWorker:
                        result = Failure("ended several workers, perhaps for lack of memory")
                    yield running.pop(future), result


def _until_trouble(
    function: Callable[..., Any],
    jobs: Mapping[str, Job],
    waiting: deque[str],
    count: int,
    window: int,
    timeout: float,
    suspects: list[str],
) -> Iterator[tuple[str, Any]]:
    """Work off `waiting`. If a worker dies or a job is late, stop all workers and add the open jobs to `suspects`."""
    executor = get_reusable_executor(count, timeout=60, env=_ENVIRONMENT)
    running: dict[Future, tuple[str, float]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < window:
                running[executor.submit(function, *jobs[waiting[0]])] = (waiting[0], time.monotonic())
                waiting.popleft()
            deadline = min(start for _, start in running.values()) + timeout
            done = wait(running, max(deadline - time.monotonic(), 0), FIRST_COMPLETED).done
            if not done:
                break
            for future in done:
                result = future.result()
                yield running.pop(future)[0], result
    except BrokenExecutor:
        pass
    finally:
        if running:
            suspects += [name for name, _ in running.values()]
            executor.shutdown(kill_workers=True)
