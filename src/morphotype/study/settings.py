"""Every setting of a study, the same from Python, the command and a TOML file."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from morphotype.errors import SettingsError

_COUNTED = ("types",)  # sections that may be given as their count alone
_UNIT_NAMES = {"inch": "in", "inches": "in"}


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, arbitrary_types_allowed=True)


class TopologySettings(Section):
    """Persistences are in cm², on a body scaled to 170 cm."""

    sampling: Literal["auto", "vertices", "even"] = "auto"
    min_persistence: float = Field(default=3.0, ge=0.1)
    trunk_min_persistence: float = Field(default=5.5, ge=0.1)
    weighting: Literal["birth", "midlife", "persistence", "uniform"] | None = None


class ScreenSettings(Section):
    space: Literal["topology"] = "topology"
    method: Literal["homology"] | None = None
    known_faults: str | None = None


class TypesSettings(Section):
    count: int | None = Field(default=None, ge=2)
    space: Literal["topology"] = "topology"
    method: Literal["homology", "ward", "complete", "kmeans", "pam"] | None = None
    summary: Literal["silhouette", "wasserstein"] = "silhouette"
    region: Literal["body", "trunk"] = "body"
    discriminate: str | None = None


class Settings(Section):
    subjects: Path | pd.DataFrame | None = Field(default=None, exclude=True)
    by: str | None = None
    part: Literal["body", "other"] = "body"
    units: Literal["mm", "cm", "m", "in"] | None = None
    up: Literal["+x", "-x", "+y", "-y", "+z", "-z"] | None = None
    seed: int = Field(default=0, ge=0, lt=2**32)
    jobs: int = Field(default=-1, exclude=True)
    keep_faces: bool = False
    topology: TopologySettings = TopologySettings()
    screen: ScreenSettings = ScreenSettings()
    types: TypesSettings = TypesSettings()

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
    if isinstance(settings.get("subjects"), str):
        settings["subjects"] = path.parent / settings["subjects"]
    return settings


def _explain(error: Mapping[str, Any]) -> str:
    *section, name = (str(part) for part in error["loc"][: 2 if error["loc"][0] != "subjects" else 1])
    full_name = ".".join([*section, name])
    if error["type"] != "extra_forbidden":
        return f"{full_name} = {error['input']!r} is not valid: {error['msg']}"
    model = type(getattr(Settings(), section[0])) if section else Settings
    return f"there is no setting {full_name!r}; choose from {', '.join(model.model_fields)}"


def _check_combinations(settings: Settings) -> None:
    types = settings.types
    if types.method == "kmeans" and types.summary == "wasserstein":
        raise SettingsError("k-means needs features, not Wasserstein distances; choose ward, complete or pam")
    if types.region == "trunk" and settings.part != "body":
        raise SettingsError(f"only bodies have a trunk, and the part is {settings.part!r}; leave the region out")
