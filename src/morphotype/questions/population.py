"""Whom the results are about: the people measured, or a target population. And their percentiles."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from morphotype.analyses.population import PREDICTORS, carry, raked
from morphotype.cohort.cohort import Cohort
from morphotype.cohort.selection import Needs, Selection
from morphotype.cohort.target import Target
from morphotype.dictionary.reference import predicted
from morphotype.elements import element
from morphotype.errors import SettingsError, as_wrong_call, naming
from morphotype.io.tables.targets import BUNDLED_AGES, read_target, us_people
from morphotype.questions.base import Answer, Question
from morphotype.reasons import Listed, because, percent
from morphotype.weighted import effective_size, mean_and_sd, quantiles

EVERYONE = "all"
PERCENTS = (1, 5, 25, 50, 75, 95, 99)

_FEWEST = 20  # of a sex; fewer cannot stand for a population
_GIRTHS = ["chest_girth_mm", "waist_girth_mm", "hip_girth_mm"]
_GROWN_YEARS, _TALLEST_CHILDREN_MM = 18, 1520  # without ages, a sample whose median stature is lower is of children
_REACH = 1.5  # standard deviations past the sample's statures
_MOST_BEYOND = 0.1  # the share of a target that may lie there
_MOSTLY_GROWN = 0.75  # of a target, for it to be one of adults


@element("population answer")
@dataclass(frozen=True, kw_only=True)
class PopulationAnswer(Answer[None]):
    """`percentiles` are weighted. With a target, `synthetic` has its synthetic people's measurements.

    Attributes
    ----------
    effective_size
        How many people of equal weight would tell as much of the target.
    extrapolated
        The share of it that is synthetic.

    Examples
    --------
    >>> from morphotype.demo import survey
    >>> study = mt.run(survey("male", 80), questions=[], target="us-adults")
    >>> bool(0 < study.answer(mt.PopulationAnswer).extrapolated < 1)
    True
    """

    percentiles: pd.DataFrame | None = None
    target: Target | None = None
    synthetic: pd.DataFrame | None = None
    effective_size: float = np.nan
    extrapolated: float = 0.0

    def revised(self, cohort: Cohort, columns: pd.DataFrame) -> Cohort:
        """New people, who have no target weights, are only placed."""
        return replace(cohort, target=self.target) if "target_weight" in columns else cohort

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"percentiles": self.percentiles, "synthetic_people": self.synthetic}
        return {stem: table for stem, table in tables.items() if table is not None and len(table)}


class Population(Question):
    is_always_asked = True

    target: Path | None = None

    def needs(self, cohort: Cohort) -> Needs:
        columns = cohort.check_numbers(_chosen_columns(cohort), "percentiles")
        if not self.target:
            return Needs(columns=columns)
        if "stature_mm" not in cohort.measurement_names or not cohort.sex_column:
            raise SettingsError("--target needs bodies with a stature, and a column `sex`; add it with --subjects")
        self._people()
        return Needs(columns=columns + cohort.sex_column, unshown_columns=cohort.sources_of(["age_years"]))

    def fit(self, data: Selection) -> PopulationAnswer:
        if not self.target or not data.sound:
            return PopulationAnswer(percentiles=_percentiles(data))
        sample = _predictors(data)
        if not len(sample):
            raise SettingsError("--target needs people whose sex and stature are known, and there are none")
        people = self._for(sample)
        parts = [
            carry(sample[sample["sex"] == sex].drop(columns="sex"), wanted, data.settings.seed)
            for sex, wanted in people.assign(weight=people["weight"] * len(sample) / people["weight"].sum()).groupby(
                "sex"
            )
        ]
        synthetic = pd.concat([part.synthetic for part in parts])
        synthetic.index = pd.Index([f"synthetic person {number + 1}" for number in range(len(synthetic))], object)
        target = Target(sample, pd.concat([part.weights for part in parts]).to_frame("weight"), synthetic)
        cohort = replace(data, target=target)
        size, share = effective_size(target.credited), synthetic["weight"].sum() / len(sample)
        notes = [because("target", name=self.name, size=round(size), people=len(sample), share=percent(share))]
        if lacking := [subject for subject in data.sound if subject not in sample.index]:
            notes.append(because("not_carried", who=Listed.of(lacking)))
        made = synthetic.index.tolist()
        marks = {"id": made, "synthetic": True, "sex": cohort.sexes[made], "target_weight": synthetic["weight"]}
        table = pd.DataFrame(marks | ({"group": cohort.groups[made]} if data.settings.by else {}), made)
        return PopulationAnswer(
            columns=target.weights["weight"].reindex(data.sound, fill_value=0).to_frame("target_weight"),
            notes=notes,
            percentiles=_percentiles(cohort),
            target=target,
            synthetic=table.join(cohort.numbers(made, _described(data), "").round(1)).reset_index(drop=True),
            effective_size=size,
            extrapolated=share,
        )

    @property
    def name(self) -> str:
        ages = BUNDLED_AGES.get(str(self.target))
        return (
            f"US {str(self.target).removeprefix('us-')} of {ages[0]} to {ages[1]} (NHANES 2017-2020)"
            if ages
            else "the target table"
        )

    def _people(self) -> pd.DataFrame:
        if str(self.target) in BUNDLED_AGES:
            people = us_people()
            return people[people["age_years"].between(*BUNDLED_AGES[str(self.target)])]
        with as_wrong_call(), naming(self.target):
            people, margins = read_target(Path(str(self.target)))
        people = people.assign(weight=raked(people["weight"].to_numpy(), margins))
        people.attrs["names_sexes"] = not margins or any(
            people["sex"][classes == classes.max()].nunique() == 1 for classes, _ in margins
        )
        return people[people["weight"] > 0]

    def _for(self, sample: pd.DataFrame) -> pd.DataFrame:
        """The target's people, if the sample can speak for them."""
        people, counts = self._people(), sample["sex"].value_counts()
        if "sex" not in people:
            shares = sample.groupby("sex")["weight"].sum()
            if len(shares) > 1 and "stature_mm" in people:
                raise SettingsError("the sample has both sexes, so the target table needs a column `sex`; add it")
            people = pd.concat(people.assign(sex=sex, weight=people["weight"] * share) for sex, share in shares.items())
        if not people.attrs.get("names_sexes"):
            people = people[people["sex"].isin(counts.index)]
        for sex in people["sex"].unique():
            if counts.get(sex, 0) < _FEWEST:
                raise SettingsError(
                    f"the target has {sex} people, and the sample has {counts.get(sex, 0)} of the {_FEWEST} that it would need"
                )
        people = _completed(people, sample)
        ages = sample.get("age_years")
        is_grown = (
            sample["stature_mm"].median() > _TALLEST_CHILDREN_MM if ages is None else ages.median() >= _GROWN_YEARS
        )
        if "age_years" in people and is_grown != (
            np.average(people["age_years"] >= _GROWN_YEARS, weights=people["weight"]) > _MOSTLY_GROWN
        ):
            have, want = ("adults", "children") if is_grown else ("children", "adults")
            raise SettingsError(
                f"the sample is of {have}, and cannot support a target with {want}, whose proportions differ"
            )
        if str(self.target) == "us-children":  # those of the sample's own ages
            own = "stature_mm" if ages is None else "age_years"
            people = people[people[own].between(np.floor(sample[own].min()), sample[own].max())]
        if "stature_mm" in people:
            statures = sample["stature_mm"]
            is_beyond = ~people["stature_mm"].between(
                statures.min() - _REACH * statures.std(), statures.max() + _REACH * statures.std()
            )
            if not len(people) or (beyond := np.average(is_beyond, weights=people["weight"])) > _MOST_BEYOND:
                raise SettingsError(
                    f"the sample cannot support the target: {percent(beyond if len(people) else 1)} of it "
                    "are far shorter or taller than anyone measured"
                )
        if not set(PREDICTORS) & set(people) & set(sample):
            raise SettingsError("the target and the sample share none of stature, mass and age; add one to the target")
        return people


def _completed(people: pd.DataFrame, sample: pd.DataFrame) -> pd.DataFrame:
    """A target of sexes alone is the sample in other shares. One with BMI needs statures to give masses: the sample's will do."""
    if not {*PREDICTORS, "bmi"} & set(people):
        shares = people.groupby("sex")["weight"].sum() / sample.groupby("sex")["weight"].sum()
        return sample.assign(weight=sample["weight"] * sample["sex"].map(shares)).dropna()
    if "bmi" not in people or "mass_kg" in people:
        return people
    if "stature_mm" not in people:
        people = pd.concat(
            own.assign(stature_mm=np.resize(sample["stature_mm"][sample["sex"] == sex], len(own)))
            for sex, own in people.groupby("sex")
        )
    return people.assign(mass_kg=people["bmi"] * (people["stature_mm"] / 1000) ** 2)


def _predictors(data: Cohort) -> pd.DataFrame:
    """Of those whose sex and stature are known. A body's litres are about its kilograms; without either, its girths tell."""
    values = data.numbers(data.sound, [*PREDICTORS, "volume_l", *_GIRTHS], "--target")
    values["mass_kg"] = values["mass_kg"].fillna(values["volume_l"])
    sample = values[list(PREDICTORS)].assign(sex=data.sexes, weight=data.weights).dropna(subset=["stature_mm", "sex"])
    if 2 * sample["mass_kg"].count() < len(sample) and len(girths := values[_GIRTHS].dropna(axis=1, how="all").columns):
        rows = values.loc[sample.index, ["stature_mm", *girths]].dropna()
        for sex, own in rows.groupby(sample["sex"]):
            middle = own.median()
            logs = [
                np.log(predicted(middle * np.exp(0.01 * step), ["mass_kg"], sex, False).values["mass_kg"])
                for step in np.eye(len(middle) + 1)[:, 1:]
            ]
            sample.loc[own.index, "mass_kg"] = np.exp(
                logs[0] + np.log(own / middle) @ (np.subtract(logs[1:], logs[0]) / 0.01)
            )
    return sample.loc[:, 2 * sample.count() > len(sample)].dropna()


def _chosen_columns(cohort: Cohort) -> list[str]:
    """The user's columns of numbers that are shown, or are named in a space."""
    names = []
    for name in cohort.settings.chosen_columns:
        with suppress(SettingsError):  # whoever names a missing column refuses it, in their own words
            names.append(cohort.column(name, ""))
    return [
        name
        for name in dict.fromkeys(names)
        if name not in cohort.given or pd.api.types.is_numeric_dtype(cohort.given[name])
    ]


def _described(data: Cohort) -> list[str]:
    return list(dict.fromkeys([*data.measurement_names, *_chosen_columns(data)]))


def _percentiles(data: Cohort) -> pd.DataFrame:
    rows = []
    for group, members in data.by_group(data.population(data.sound)).items():
        weights, is_real = data.population_weights(members), data.is_real(members)
        credited = np.zeros(len(members))
        credited[is_real] = data.weights_of(list(compress(members, is_real)))
        for name, column in data.numbers(members, _described(data), "percentiles").items():
            if (is_counted := column.notna().to_numpy() & is_real).any():
                figures = (
                    *mean_and_sd(column, weights),
                    *quantiles(column, weights, [each / 100 for each in PERCENTS]),
                )
                rows.append(
                    (
                        group or EVERYONE,
                        name,
                        is_counted.sum(),
                        round(effective_size(credited[is_counted]), 1),
                        *figures,
                    )
                )
    return pd.DataFrame(
        rows, columns=["group", "measurement", "n", "effective_n", "mean", "sd", *(f"p{each}" for each in PERCENTS)]
    ).round(3)
