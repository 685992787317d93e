import errno
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest
from distributed import LocalCluster

from morphotype import SettingsError, load, run
from morphotype.io.meshes.files import write_ply
from morphotype.io.sources import Source
from morphotype.study.per_scan import cache
from morphotype.study.per_scan.workers import Failure, Workers
from morphotype.study.store import folder
from tests.test_sizes import PEOPLE
from tests.test_study import command


@pytest.fixture(scope="module")
def scans(tmp_path_factory, men):
    path = tmp_path_factory.mktemp("recovery")
    for subject, scan in list(men.items())[:12]:
        write_ply(path / f"{subject}.ply", scan.vertices, scan.faces)
    return path


@pytest.fixture(scope="module")
def unbroken(scans, tmp_path_factory):
    return run(scans, tmp_path_factory.mktemp("unbroken"), questions=["types"], jobs=1).subjects


def test_a_killed_run_is_taken_up_again(scans, unbroken, tmp_path):
    with subprocess.Popen(
        [sys.executable, "-m", "morphotype", "types", scans, "--out", tmp_path, "--jobs", "1"]
    ) as process:
        while process.poll() is None and len(list(tmp_path.glob("cache/*"))) < 25:
            time.sleep(0.01)
        with pytest.raises(SettingsError, match="another run"):
            run(scans, tmp_path)
        process.kill()
    pd.testing.assert_frame_equal(run(scans, tmp_path, questions=["types"]).subjects, unbroken)


@pytest.mark.parametrize("moment", ["writing", "moving"])
def test_a_full_disk_leaves_the_earlier_study(tmp_path, monkeypatch, moment):
    earlier = run(PEOPLE, tmp_path, questions=["types"], types=2)
    replace = Path.replace

    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        if moment == "writing":
            patch.setattr(folder, "write_workbook", fail)
        else:
            patch.setattr(Path, "replace", lambda path, to: fail() if to.name == "study.json" else replace(path, to))
        PEOPLE.to_csv(tmp_path / "people.csv", index=False)
        done = command("sizes", tmp_path / "people.csv", "--out", tmp_path)
    assert (done.exit_code, "free some space" in done.stderr) == (1, True)
    assert load(tmp_path).tables["morphotypes"].equals(earlier.tables["morphotypes"])
    run(PEOPLE, tmp_path, questions=["types"], types=2)
    assert not (tmp_path / "size_chart.csv").exists()
    assert len(list(tmp_path.glob("state/*"))) == 1


def test_a_job_that_crashes_or_hangs_ends_no_other():
    def job(number):
        if number == 2:
            os._exit(1)
        time.sleep(60 * (number == 5))
        return number**2

    results = dict(Workers(2, timeout=3).map(job, {str(number): (number,) for number in range(8)}))
    assert "ended its worker" in results.pop("2").cause
    assert results.pop("5") == Failure("took more than 3 s")
    assert results == {str(number): number**2 for number in (0, 1, 3, 4, 6, 7)}


def test_a_small_run_on_one_core_outlives_its_worker(scans, unbroken, tmp_path):
    killed = []

    def progress(items, _step, _total):
        for item in items:
            if not killed:
                killed.extend(each for each in psutil.Process().children() if "LokyProcess" in " ".join(each.cmdline()))
                killed[0].kill()
            yield item

    pd.testing.assert_frame_equal(
        run(scans, tmp_path, questions=["types"], jobs=1, progress=progress).subjects, unbroken
    )
    assert killed


def test_an_unchanged_file_is_not_read_again_and_a_changed_one_is(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_SETTLED_SECONDS", 0)
    path = tmp_path / "a.obj"
    path.write_text("first")
    source, times = Source("a", "a", path), path.stat()
    first = cache.content_digests([source], tmp_path / "digests", 1)
    with monkeypatch.context() as patch:
        patch.delattr(Source, "digest")
        assert cache.content_digests([source], tmp_path / "digests", 1) == first
    time.sleep(0.02)
    path.write_text("other")
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert cache.content_digests([source], tmp_path / "digests", 1) == [source.digest()] != first


def test_a_cluster_that_loses_a_worker_gives_the_local_results(scans, unbroken, tmp_path):
    killed = []

    def progress(items, _step, _total):
        for number, item in enumerate(items):
            if number == 2 and not killed:
                killed.append(cluster.workers[0].pid)
                os.kill(killed[0], signal.SIGTERM)
            yield item

    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        study = run(scans, tmp_path, questions=["types"], scheduler=cluster.scheduler_address, progress=progress)
    assert killed
    pd.testing.assert_frame_equal(study.subjects, unbroken)
