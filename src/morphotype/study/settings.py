"""Every setting of a study, the same from Python, the command and a TOML file."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from morphotype.errors import SettingsError

_COUNTED = ("types", "sizes", "archetypes")  # sections that may be given as their count alone
FILE_SETTINGS = (("sizes", "chart"), ("registration", "template"), ("registration", "landmarks"))
_UNIT_NAMES = {"inch": "in", "inches": "in"}


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, arbitrary_types_allowed=True)


class TopologySettings(Section):
    """Persistences are in cm², on a body scaled to 170 cm."""

    sampling: Literal["auto", "vertices", "even"] = "auto"
    min_persistence: float = Field(default=3.0, ge=0.1)
    trunk_min_persistence: float = Field(default=5.5, ge=0.1)
    weighting: Literal["birth", "midlife", "persistence", "uniform"] | None = None


class CurrentsSettings(Section):
    bandwidth: float | None = Field(default=None, gt=0)


class SpaceChoice(Section):
    """How a question describes the subjects. What is left as None follows from the input and the question."""

    space: Literal["topology", "currents", "procrustes", "measurements"] | None = None
    with_size: bool | None = None
    columns: list[str] = []
    join: list[str] = []
    join_weight: float = Field(default=0.5, gt=0, lt=1)
    summary: Literal["silhouette", "wasserstein"] = "silhouette"
    region: Literal["body", "trunk"] = "body"


class ScreenSettings(SpaceChoice):
    method: Literal["homology"] | None = None
    known_faults: str | None = None


class RegistrationSettings(Section):
    template: Path | None = None
    landmarks: Path | None = None


class MeasureSettings(Section):
    calibrate: bool = False


class TypesSettings(SpaceChoice):
    count: int | None = Field(default=None, ge=2, le=100)
    method: Literal["homology", "currents", "ward", "complete", "kmeans", "pam", "modes"] | None = None
    discriminate: str | None = None


class SizesSettings(SpaceChoice):
    count: int | None = Field(default=None, ge=1, le=500)
    method: Literal["graded", "currents"] | None = None
    coverage: float | None = Field(default=None, gt=1, le=100)
    keys: dict[str, Annotated[float, Field(gt=0, allow_inf_nan=False)]] = {}
    preset: Literal["tops", "trousers", "children", "footwear"] | None = None
    chart: Path | None = None
    band_step: float = Field(default=60.0, ge=10)

    @field_validator("keys", mode="before")
    @classmethod
    def _named_tolerances(cls, value: object) -> object:
        if not isinstance(value, list | tuple):
            return value
        if not all(":" in str(key) for key in value):
            raise ValueError("write each key as NAME:TOLERANCE, such as chest_girth_mm:40")
        return dict(str(key).rsplit(":", 1) for key in value)


class ArchetypesSettings(SpaceChoice):
    count: int | None = Field(default=None, ge=1, le=30)
    method: Literal["archetypoids"] | None = None
    accommodate: float = Field(default=100.0, ge=50, le=100)


class Settings(Section):
    subjects: Path | pd.DataFrame | None = Field(default=None, exclude=True)
    by: str | None = None
    weights: str | None = None
    kind: Literal["scans", "outlines", "landmarks", "measurements"] | None = None
    part: Literal["body", "foot", "other"] | None = None
    units: Literal["mm", "cm", "m", "in"] | None = None
    up: Literal["+x", "-x", "+y", "-y", "+z", "-z"] | None = None
    ignore_scale: bool = False
    seed: int = Field(default=0, ge=0, lt=2**32)
    jobs: int = Field(default=-1, exclude=True)
    timeout: float | None = Field(default=None, gt=0, exclude=True)
    scheduler: str | None = Field(default=None, exclude=True)
    keep_faces: bool = False
    pseudonyms: bool = False
    topology: TopologySettings = TopologySettings()
    currents: CurrentsSettings = CurrentsSettings()
    registration: RegistrationSettings = RegistrationSettings()
    screen: ScreenSettings = ScreenSettings()
    measure: MeasureSettings = MeasureSettings()
    types: TypesSettings = TypesSettings()
    sizes: SizesSettings = SizesSettings()
    archetypes: ArchetypesSettings = ArchetypesSettings()

    @property
    def files(self) -> list[Path]:
        named = (self.subjects, *(getattr(getattr(self, section), name) for section, name in FILE_SETTINGS))
        return [path for path in named if isinstance(path, Path)]

    @field_validator("up", mode="before")
    @classmethod
    def _signed_axis(cls, value: object) -> object:
        return value.lower().rjust(2, "+") if isinstance(value, str) else value

    @field_validator("units", mode="before")
    @classmethod
    def _short_unit(cls, value: object) -> object:
        return _UNIT_NAMES.get(value.lower(), value.lower()) if isinstance(value, str) else value

    @field_validator("jobs")
    @classmethod
    def _some_jobs(cls, value: int) -> int:
        if value == 0:
            raise ValueError("give a number of workers, or -1 for all cores")
        return value


def make_settings(given: Mapping[str, Any], config: Path | None = None) -> Settings:
    """Settings from a TOML file, overridden by those `given`. None means not given."""
    merged = {} if config is None else _sections(_read_config(config))
    for name, value in _sections(given).items():
        if isinstance(value, Mapping):
            merged[name] = {**merged.get(name, {}), **{key: item for key, item in value.items() if item is not None}}
        elif value is not None:
            merged[name] = value
    try:
        settings = Settings(**merged)
    except ValidationError as error:
        raise SettingsError(_explain(error.errors()[0])) from None
    _check_combinations(settings)
    return settings


def _sections(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: {"count": value} if name in _COUNTED and not isinstance(value, Mapping) else value
        for name, value in settings.items()
    }


def _read_config(path: Path) -> dict[str, Any]:
    try:
        settings = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SettingsError(f"{path}: cannot be read as a TOML file ({error}); correct it") from error
    for section, name in (("", "subjects"), *FILE_SETTINGS):  # paths are relative to the file
        holder = settings.get(section) if section else settings
        if isinstance(holder, dict) and isinstance(holder.get(name), str):
            holder[name] = path.parent / holder[name]
    return settings


def _explain(error: Mapping[str, Any]) -> str:
    *section, name = (str(part) for part in error["loc"][: 2 if error["loc"][0] != "subjects" else 1])
    full_name = ".".join([*section, name])
    if error["type"] != "extra_forbidden":
        return f"{full_name} = {error['input']!r} is not valid: {error['msg']}"
    model = type(getattr(Settings(), section[0])) if section else Settings
    return f"there is no setting {full_name!r}; choose from {', '.join(model.model_fields)}"


def _check_combinations(settings: Settings) -> None:
    if settings.types.method in ("kmeans", "modes") and settings.types.summary == "wasserstein":
        raise SettingsError("k-means needs features, not Wasserstein distances; choose ward, complete or pam")
    if settings.archetypes.summary == "wasserstein":
        raise SettingsError(
            "archetypoids are mixed from features, and Wasserstein distances have none; use silhouettes"
        )
    if settings.sizes.count and settings.sizes.coverage:
        raise SettingsError("give the number of sizes or the coverage wanted, not both")
