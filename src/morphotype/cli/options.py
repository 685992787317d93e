"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def option(description: str, metavar: str = "NAME", *names: str) -> Any:
    return Option(*names, help=description, metavar=metavar)


Inputs = Annotated[
    list[Path],
    Argument(help="Folders, scans, .npz archives, landmark files, outline images or tables.", metavar="INPUT..."),
]
Out = Annotated[Path, option("The study's folder.", "DIR")]
Subjects = Annotated[Path | None, option("A CSV, TSV or XLSX table with an id column.", "TABLE")]
Kind = Annotated[str | None, option("scans, outlines, landmarks or measurements; told from the files by default.")]
Units = Annotated[str | None, option("mm, cm, m or in; guessed for each scan or table by default.")]
Up = Annotated[str | None, option("The up axis, such as z or -y; found for each scan by default.", "AXIS")]
IgnoreScale = Annotated[
    bool | None, Option("--ignore-scale/--no-ignore-scale", help="Read TPS files without their scales.")
]
Jobs = Annotated[int | None, option("Workers; all cores by default.", "N")]

TypeCount = Annotated[int | None, option("Number of types; chosen from the data by default.", "N", "--types")]
SizeCount = Annotated[int | None, option("Number of sizes; by default enough to fit 95% of people.", "N", "--sizes")]
ArchetypeCount = Annotated[
    int | None, option("Number of archetypoids; the scree's elbow by default.", "N", "--archetypes")
]
KnownFaults = Annotated[str | None, option("A yes/no column of known faults, to place the cut by.", "COLUMN")]
Discriminate = Annotated[str | None, option("A two-valued column: how well do clusters part it?", "COLUMN")]
Calibrate = Annotated[
    bool | None, Option("--calibrate/--no-calibrate", help="Correct the measurements to the table's tape values.")
]
Keys = Annotated[
    list[str] | None, option("A key dimension: chest:40 in mm, or chest:4cm. Repeat it.", "NAME:TOLERANCE", "--key")
]
Preset = Annotated[str | None, option("The sizes of tops, trousers, shirts, dresses, children or footwear.")]
Coverage = Annotated[float | None, option("Make as many sizes as fit this share of people.", "PERCENT")]
Chart = Annotated[Path | None, option("The chart in use, to score beside the new one.", "TABLE")]
Base = Annotated[list[str] | None, option("A key's value in the base size: chest=96cm. Repeat it.", "NAME=VALUE")]
Order = Annotated[int | None, option("Share an order for this many among the sizes.", "N")]
Adopt = Annotated[bool | None, Option("--adopt/--no-adopt", help="Make --chart the study's chart.")]
Inches = Annotated[bool | None, Option("--inches/--no-inches", help="Step and name the sizes in inches.")]
Fits = Annotated[bool | None, Option("--fits/--no-fits", help="Cut a preset's sizes slim, regular and full.")]
Accommodate = Annotated[float | None, option("Find cases whose range holds this share of people.", "PERCENT")]


def shared_options(
    inputs: Inputs,
    out: Out,
    subjects: Subjects = None,
    overrule: Annotated[
        Path | None, option("Scans to keep or reject: the table that the report downloads.", "TABLE")
    ] = None,
    by: Annotated[str | None, option("Fit each group of this column apart.", "COLUMN")] = None,
    weights: Annotated[str | None, option("Survey weights.", "COLUMN")] = None,
    show: Annotated[list[str] | None, option("Let one of your columns into the report. Repeat it.", "COLUMN")] = None,
    only: Annotated[list[str] | None, option("Keep those who meet it: sex=F, age>=18. Repeat it.", "CONDITION")] = None,
    target: Annotated[
        Path | None,
        option("Whom the results are about: us-adults, us-children, or a table of people or margins.", "NAME"),
    ] = None,
    kind: Kind = None,
    part: Annotated[str | None, option("body, foot or other; told from the scans by default.")] = None,
    units: Units = None,
    up: Up = None,
    ignore_scale: IgnoreScale = None,
    align: Annotated[
        bool | None, Option("--align/--no-align", help="Turn outlines and other objects on to their own axes.")
    ] = None,
    avatars: Annotated[
        bool | None, Option("--avatars/--no-avatars", help="Make an avatar for each size; on by default.")
    ] = None,
    keep_faces: Annotated[
        bool | None, Option("--keep-faces/--no-keep-faces", help="Leave the faces on exported meshes.")
    ] = None,
    pseudonyms: Annotated[
        bool | None, Option("--pseudonyms/--no-pseudonyms", help="Replace ids; the key is pseudonyms.csv.")
    ] = None,
    seed: Annotated[int | None, option("Seed of the random starts.", "N")] = None,
    jobs: Jobs = None,
    timeout: Annotated[float | None, option("Give up on a scan after this long; 600.", "SECONDS")] = None,
    scheduler: Annotated[str | None, option("Describe the scans on this Dask cluster.", "ADDRESS")] = None,
    config: Annotated[Path | None, option("A TOML file of settings.", "FILE")] = None,
    fresh: Annotated[bool, Option("--fresh", help="Ignore the study's saved settings, table and results.")] = False,
    unset: Annotated[list[str] | None, option("Forget a saved setting, such as by or sizes.chart. Repeat it.")] = None,
) -> None:
    """Only the signature is used."""


def space_options(
    space: Annotated[str | None, option("topology, currents, procrustes or measurements.")] = None,
    with_size: Annotated[
        bool | None, Option("--with-size/--without-size", help="Whether size counts, or only shape.")
    ] = None,
    columns: Annotated[
        list[str] | None, option("A column of the measurements space. Repeat it.", "NAME", "--column")
    ] = None,
    join: Annotated[list[str] | None, option("A column to join to the space. Repeat it.", "COLUMN")] = None,
    join_weight: Annotated[float | None, option("The joined columns' share of the variance; 0.5.", "SHARE")] = None,
    summary: Annotated[str | None, option("In the topology space: silhouette or wasserstein.")] = None,
    region: Annotated[str | None, option("In the topology space: body or trunk.")] = None,
    bandwidth: Annotated[float | None, option("In the currents space: λ; the paper's rule by default.", "MM")] = None,
) -> None:
    """Only the signature is used."""
