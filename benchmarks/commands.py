"""Every command, by the size of the cohort."""

import tempfile
from pathlib import Path

import morphotype as mt
from benchmarks.harness import Times, command, light_bodies, seconds, synthetic_women


def _times(folder, count):
    archive, config = light_bodies(folder, count)
    whole, stepwise = folder / f"whole{count}", folder / f"stepwise{count}"
    times = {"`run`": command("run", archive, "--config", config, "--out", whole)[0]}
    for number, name in enumerate(("screen", "measure", "types", "sizes", "archetypes", "register")):
        case = f"then `{name}`" if number else f"`{name}`"
        times[case] = command(name, archive, "--config", config, "--out", stepwise)[0]
    times["`assign`"] = command("assign", whole, archive, "--out", folder / "placed.csv")[0]
    synthetic_women(count // 10).to_csv(table := folder / "women.csv")
    times["`avatars`, for a tenth as many rows"] = command("avatars", table, "--out", folder / f"avatars{count}")[0]
    times["`load`, from Python"], study = seconds(lambda: mt.load(whole))
    times["`plot`, from Python"] = seconds(lambda: mt.plot(study, "size_map"))[0]
    return times


def rows(counts=(30, 300)):
    with tempfile.TemporaryDirectory() as folder:
        _times(Path(folder), 25)  # compiles
        times = {count: _times(Path(folder), count) for count in counts}
    for case in times[counts[0]]:
        yield Times(case, "bodies", {count: times[count][case] for count in counts})
