"""The command: arguments, progress and exit codes. Heavy imports wait until a command runs."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from morphotype.errors import MorphotypeError, SettingsError

if TYPE_CHECKING:
    from morphotype.study.results import Study

app = typer.Typer(
    help="From 3D body scans to decisions: which scans are faulty, and which body types exist.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Inputs = Annotated[
    list[Path], Argument(help="Folders, mesh or point-cloud files, or .npz archives.", metavar="INPUT...")
]
Out = Annotated[Path, Option(help="The study's folder.", metavar="DIR")]
Jobs = Annotated[int | None, Option(help="Workers; all cores by default.", metavar="N")]
TypeCount = Annotated[
    int | None, Option("--types", help="Number of types; chosen from the data by default.", metavar="N")
]
KnownFaults = Annotated[
    str | None, Option(help="A yes/no column of known faults, to place the cut by.", metavar="COLUMN")
]
Discriminate = Annotated[
    str | None, Option(help="A two-valued column: how well do clusters of bodies and trunks part it?", metavar="COLUMN")
]


def _choice(description: str) -> Any:
    return Option(help=description, metavar="NAME")


def _shared_options(
    inputs: Inputs,
    out: Out,
    subjects: Annotated[
        Path | None, Option(help="A CSV, TSV or XLSX table with an id column.", metavar="TABLE")
    ] = None,
    by: Annotated[str | None, Option(help="Fit each group of this column apart.", metavar="COLUMN")] = None,
    part: Annotated[str | None, _choice("body (default) or other.")] = None,
    units: Annotated[str | None, _choice("mm, cm, m or in; guessed for each scan by default.")] = None,
    up: Annotated[str | None, _choice("The up axis, such as z or -y; found for each scan by default.")] = None,
    keep_faces: Annotated[bool | None, Option("--keep-faces", help="Leave the faces on exported meshes.")] = None,
    seed: Annotated[int | None, Option(help="Seed of the random starts.", metavar="N")] = None,
    jobs: Jobs = None,
    config: Annotated[Path | None, Option(help="A TOML file of settings.", metavar="FILE")] = None,
) -> None:
    """Only the signature is used."""


def _study_command(own_settings: Callable[..., dict[str, Any]]) -> None:
    """Register a command that has the shared options and those of `own_settings`, which returns `run`'s keywords."""
    shared, own = (inspect.signature(function).parameters for function in (_shared_options, own_settings))

    def command(**options: Any) -> None:
        from morphotype.api import run

        settings = own_settings(**{name: options.pop(name) for name in own})
        _execute(run, **options, **settings)

    command.__signature__ = inspect.Signature([*shared.values(), *own.values()])  # type: ignore[attr-defined]
    app.command(own_settings.__name__, help=inspect.getdoc(own_settings))(command)


@app.command()
def demo(out: Out = Path("demo-study"), jobs: Jobs = None) -> None:
    """Run a whole study on bundled synthetic mannequins.

    Example: morphotype demo --out demo-study
    """
    from morphotype.demo import NOTE, run_demo

    typer.echo(NOTE)
    _execute(run_demo, out=out, jobs=jobs)


@_study_command
def run(types: TypeCount = None, known_faults: KnownFaults = None, discriminate: Discriminate = None) -> dict[str, Any]:
    """Answer every question, and write the report.

    Example: morphotype run scans --subjects people.csv --by sex --out study
    """
    return {"screen": {"known_faults": known_faults}, "types": {"count": types, "discriminate": discriminate}}


@_study_command
def screen(
    space: Annotated[str | None, _choice("topology (default).")] = None,
    method: Annotated[str | None, _choice("homology: the paper's recipe, on the vertices as they are.")] = None,
    known_faults: KnownFaults = None,
) -> dict[str, Any]:
    """Find the faulty scans.

    Example: morphotype screen scans --out study
    """
    return {"questions": ["screen"], "screen": {"space": space, "method": method, "known_faults": known_faults}}


@_study_command
def types(
    count: TypeCount = None,
    space: Annotated[str | None, _choice("topology (default).")] = None,
    method: Annotated[
        str | None, _choice("ward (default), complete, kmeans, pam, or the paper's recipe: homology.")
    ] = None,
    summary: Annotated[str | None, _choice("In the topology space: silhouette (default) or wasserstein.")] = None,
    region: Annotated[str | None, _choice("In the topology space: body (default) or trunk.")] = None,
    discriminate: Discriminate = None,
) -> dict[str, Any]:
    """Find the body types among the sound scans, and who represents each.

    Example: morphotype types scans --types 6 --region trunk --out study
    """
    return {"types": dict(locals()), "questions": ["types"]}


def _execute(action: Callable[..., "Study"], **keywords: Any) -> None:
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
            study = action(progress=track, **keywords)
        finally:
            if bars.tasks:
                bars.stop()
    except (MorphotypeError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2 if isinstance(error, SettingsError) else 1) from None
    _summarise(study)


def _summarise(study: "Study", most_listed: int = 10) -> None:
    rejected = study.subjects[study.subjects["status"] != "ok"]
    for row in rejected.head(most_listed).to_dict("records"):
        typer.echo(f"{row['status']}: {row['id']}: {row['reason']}")
    if len(rejected) > most_listed:
        typer.echo(f"... and {len(rejected) - most_listed} more in subjects.csv")
    for note in study.notes:
        typer.echo(note)
    if "morphotypes" in study.tables:
        typer.echo(f"Types found: {len(study.tables['morphotypes'])}")
    typer.echo(f"Report: {Path(study.folder or '', 'report.html')}")
    typer.echo(f"{len(study.subjects)} inputs: " + ", ".join(f"{n} {status}" for status, n in study.counts.items()))
