"""The command: arguments, progress and exit codes. Heavy imports wait until a command runs."""

import errno
import inspect
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from morphotype.errors import MorphotypeError, SettingsError

if TYPE_CHECKING:
    from pandas import DataFrame

    from morphotype.study.results import Study

app = typer.Typer(
    help="From 3D scans of bodies or feet to decisions: faulty scans, body types, sizes and boundary cases.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _option(description: str, metavar: str = "NAME", *names: str) -> Any:
    return Option(*names, help=description, metavar=metavar)


Inputs = Annotated[
    list[Path],
    Argument(help="Folders, scans, .npz archives, landmark files, outline images or tables.", metavar="INPUT..."),
]
Out = Annotated[Path, _option("The study's folder.", "DIR")]
Subjects = Annotated[Path | None, _option("A CSV, TSV or XLSX table with an id column.", "TABLE")]
Kind = Annotated[str | None, _option("scans, outlines, landmarks or measurements; told from the files by default.")]
Units = Annotated[str | None, _option("mm, cm, m or in; guessed for each scan by default.")]
Up = Annotated[str | None, _option("The up axis, such as z or -y; found for each scan by default.", "AXIS")]
IgnoreScale = Annotated[bool | None, Option("--ignore-scale", help="Read TPS files without their scales.")]
Jobs = Annotated[int | None, _option("Workers; all cores by default.", "N")]

TypeCount = Annotated[int | None, _option("Number of types; chosen from the data by default.", "N", "--types")]
SizeCount = Annotated[int | None, _option("Number of sizes; by default all that hold 1%.", "N", "--sizes")]
ArchetypeCount = Annotated[
    int | None, _option("Number of archetypoids; the scree's elbow by default.", "N", "--archetypes")
]
KnownFaults = Annotated[str | None, _option("A yes/no column of known faults, to place the cut by.", "COLUMN")]
Discriminate = Annotated[str | None, _option("A two-valued column: how well do clusters part it?", "COLUMN")]
Calibrate = Annotated[bool | None, Option("--calibrate", help="Correct the measurements to the table's tape values.")]
Keys = Annotated[
    list[str] | None, _option("A key dimension, in the column's unit. Repeat it.", "NAME:TOLERANCE", "--key")
]
Preset = Annotated[str | None, _option("Keys for tops, trousers, children or footwear.")]
Coverage = Annotated[float | None, _option("Make as many sizes as fit this share of people.", "PERCENT")]
Chart = Annotated[Path | None, _option("The chart in use, to score beside the new one.", "TABLE")]
Accommodate = Annotated[float | None, _option("Seek archetypoids among this share, nearest the mean.", "PERCENT")]


def _shared_options(
    inputs: Inputs,
    out: Out,
    subjects: Subjects = None,
    by: Annotated[str | None, _option("Fit each group of this column apart.", "COLUMN")] = None,
    weights: Annotated[str | None, _option("Survey weights.", "COLUMN")] = None,
    kind: Kind = None,
    part: Annotated[str | None, _option("body, foot or other; told from the scans by default.")] = None,
    units: Units = None,
    up: Up = None,
    ignore_scale: IgnoreScale = None,
    keep_faces: Annotated[bool | None, Option("--keep-faces", help="Leave the faces on exported meshes.")] = None,
    pseudonyms: Annotated[bool | None, Option("--pseudonyms", help="Replace ids; the key is pseudonyms.csv.")] = None,
    seed: Annotated[int | None, _option("Seed of the random starts.", "N")] = None,
    jobs: Jobs = None,
    timeout: Annotated[float | None, _option("Give up on a scan after this long; 600.", "SECONDS")] = None,
    scheduler: Annotated[str | None, _option("Describe the scans on this Dask cluster.", "ADDRESS")] = None,
    config: Annotated[Path | None, _option("A TOML file of settings.", "FILE")] = None,
) -> None:
    """Only the signature is used."""


def _space_options(
    space: Annotated[str | None, _option("topology, currents, procrustes or measurements.")] = None,
    with_size: Annotated[
        bool | None, Option("--with-size/--without-size", help="Whether size counts, or only shape.")
    ] = None,
    columns: Annotated[
        list[str] | None, _option("A column of the measurements space. Repeat it.", "NAME", "--column")
    ] = None,
    join: Annotated[list[str] | None, _option("A column to join to the space. Repeat it.", "COLUMN")] = None,
    join_weight: Annotated[float | None, _option("The joined columns' share of the variance; 0.5.", "SHARE")] = None,
    summary: Annotated[str | None, _option("In the topology space: silhouette or wasserstein.")] = None,
    region: Annotated[str | None, _option("In the topology space: body or trunk.")] = None,
    bandwidth: Annotated[float | None, _option("In the currents space: λ; the paper's rule by default.", "MM")] = None,
) -> None:
    """Only the signature is used."""


def _add_command(
    own: Callable[..., Any], groups: list[Callable[..., Any]], keywords: Callable[[dict[str, Any]], dict[str, Any]]
) -> None:
    """A command with the shared options and those of `groups`, which `keywords` turns into those of `run`."""
    shared = inspect.signature(_shared_options).parameters
    parameters = [parameter for group in groups for parameter in inspect.signature(group).parameters.values()]

    def command(**options: Any) -> None:
        from morphotype.api import run

        settings = keywords({parameter.name: options.pop(parameter.name) for parameter in parameters})
        _summarise(_execute(run, **options, **settings))

    command.__signature__ = inspect.Signature([*shared.values(), *parameters])  # type: ignore[attr-defined]
    app.command(own.__name__, help=inspect.getdoc(own))(command)


def _question(own: Callable[..., None]) -> None:
    """A one-question command. Its options are the settings of the section that bears its name."""

    def keywords(options: dict[str, Any]) -> dict[str, Any]:
        currents = {"bandwidth": options.pop("bandwidth", None)}
        return {"questions": [own.__name__], own.__name__: options, "currents": currents}

    _add_command(own, [own] if own.__name__ == "measure" else [own, _space_options], keywords)


@app.command()
def demo(out: Out = Path("demo-study"), jobs: Jobs = None) -> None:
    """Run a whole study on bundled synthetic mannequins.

    Example: morphotype demo --out demo-study
    """
    from morphotype.demo import NOTE, run_demo

    typer.echo(NOTE)
    _summarise(_execute(run_demo, out=out, jobs=jobs))


def run(
    types: TypeCount = None,
    sizes: SizeCount = None,
    archetypes: ArchetypeCount = None,
    keys: Keys = None,
    preset: Preset = None,
    coverage: Coverage = None,
    chart: Chart = None,
    accommodate: Accommodate = None,
    calibrate: Calibrate = None,
    known_faults: KnownFaults = None,
    discriminate: Discriminate = None,
) -> dict[str, Any]:
    """Answer every question, and write the report.

    Example: morphotype run scans --subjects people.csv --by sex --out study
    """
    return {
        "screen": {"known_faults": known_faults},
        "measure": {"calibrate": calibrate},
        "types": {"count": types, "discriminate": discriminate},
        "sizes": {"count": sizes, "keys": keys, "preset": preset, "coverage": coverage, "chart": chart},
        "archetypes": {"count": archetypes, "accommodate": accommodate},
    }


_add_command(run, [run], lambda options: run(**options))


@_question
def screen(
    method: Annotated[str | None, _option("homology: the paper's recipe alone, without local checks.")] = None,
    known_faults: KnownFaults = None,
) -> None:
    """Find the faulty scans.

    Example: morphotype screen scans --out study
    """


@_question
def measure(calibrate: Calibrate = None) -> None:
    """Take tape measurements of bodies or feet.

    Example: morphotype measure scans --subjects tape.csv --out study
    """


@_question
def types(
    count: TypeCount = None,
    method: Annotated[
        str | None, _option("modes, kmeans, ward, complete or pam; or a paper's: homology, currents.")
    ] = None,
    discriminate: Discriminate = None,
) -> None:
    """Find the body types, and who represents each.

    Example: morphotype types scans --types 6 --method homology --out study
    """


@_question
def sizes(
    count: SizeCount = None,
    keys: Keys = None,
    preset: Preset = None,
    coverage: Coverage = None,
    chart: Chart = None,
    method: Annotated[str | None, _option("graded (default), or the two systems of the paper on currents.")] = None,
    band_step: Annotated[float | None, _option("With --method currents: the height of a band; 60.", "MM")] = None,
) -> None:
    """Make a size chart, from scans or from a table.

    Example: morphotype sizes survey.csv --key chest:40 --key stature:40 --coverage 90 --out study
    """


@_question
def archetypes(
    count: ArchetypeCount = None,
    accommodate: Accommodate = None,
    method: Annotated[str | None, _option("archetypoids: the paper's recipe, in the Procrustes space.")] = None,
) -> None:
    """Find the real people who are the boundary cases, and everyone's mixture of them.

    Example: morphotype archetypes feet --by sex --accommodate 95 --out study
    """


def register(
    template: Annotated[
        Path | None, _option("Your own template; the bundled body, child or foot by default.", "MESH")
    ] = None,
    landmarks: Annotated[Path | None, _option("Points placed on the scans, to guide the fit.", "FILE")] = None,
) -> None:
    """Fit a template to each scan, and write DIR/registered/<id>.ply.

    Example: morphotype register feet --landmarks placed.csv --out study
    """


_add_command(register, [register], lambda options: {"questions": ["register"], "registration": options})


@app.command()
def assign(
    study: Annotated[Path, Argument(help="A saved study's folder.", metavar="STUDY")],
    inputs: Inputs,
    out: Annotated[Path, _option("The table to write.", "FILE.csv")],
    subjects: Subjects = None,
    group: Annotated[str | None, _option("Everyone's group, if the study has groups.")] = None,
    kind: Kind = None,
    units: Units = None,
    up: Up = None,
    ignore_scale: IgnoreScale = None,
    jobs: Jobs = None,
) -> None:
    """Place new people in a saved study, from scans or tape values, without refitting.

    Example: morphotype assign study new-scans --group female --out placed.csv
    """
    options = dict(locals())
    from morphotype.api import assign_to_file

    _list_rejected(_execute(assign_to_file, **options), out.name, [f"Table: {out}"])


def _execute(action: Callable[..., Any], **keywords: Any) -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    bars = Progress(
        "{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), console=Console(stderr=True)
    )

    def track(items: Iterable[Any], step: str, total: int) -> Iterator[Any]:
        bars.start()
        task = bars.add_task(step, total=total)
        for item in items:
            yield item
            bars.advance(task)

    try:
        try:
            return action(progress=track, **keywords)
        finally:
            if bars.tasks:
                bars.stop()
    except (MorphotypeError, OSError) as error:
        remedy = (
            "; free some space and run again: finished work is kept"
            if getattr(error, "errno", 0) == errno.ENOSPC
            else ""
        )
        typer.echo(f"Error: {error}{remedy}", err=True)
        raise typer.Exit(2 if isinstance(error, SettingsError) else 1) from None


def _summarise(study: "Study") -> None:
    found = {"morphotypes": "Types", "size_chart": "Sizes", "archetypes": "Archetypoids"}
    lines = [f"{name}: {len(study.tables[stem])}" for stem, name in found.items() if stem in study.tables]
    _list_rejected(
        study.subjects, "subjects.csv", [*study.notes, *lines, f"Report: {Path(study.folder or '', 'report.html')}"]
    )


def _list_rejected(subjects: "DataFrame", file: str, lines: list[str], most_listed: int = 10) -> None:
    """The last line counts the inputs by status."""
    rejected = subjects[subjects["status"] != "ok"]
    for row in rejected.head(most_listed).to_dict("records"):
        typer.echo(f"{row['status']}: {row['id']}: {row['reason']}")
    if len(rejected) > most_listed:
        typer.echo(f"... and {len(rejected) - most_listed} more in {file}")
    counts = (f"{(subjects['status'] == status).sum()} {status}" for status in ("ok", "faulty", "unreadable"))
    typer.echo("\n".join([*lines, f"{len(subjects)} inputs: {', '.join(counts)}"]))
