"""A cohort's stand for a target population."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from morphotype.analyses.population import PREDICTORS, synthesised
from morphotype.elements import element

_LEAST_WEIGHT = 1e-3  # of a usual one, so that someone unlike anyone in the target can still be fitted and placed


@element("target")
@dataclass(frozen=True)
class Target:
    """All are indexed by id.

    Attributes
    ----------
    sample : the real people's `sex`, own `weight`, and what they are matched on.
    weights : their `weight` in the target.
    synthetic : the same for the synthetic people, and the real `donor` of each.
    """

    sample: pd.DataFrame
    weights: pd.DataFrame
    synthetic: pd.DataFrame

    @cached_property
    def credited(self) -> pd.Series:
        """Each real person's weight, with that of the synthetic people made from them."""
        return self.weights["weight"].add(self.synthetic.groupby("donor")["weight"].sum(), fill_value=0)

    @cached_property
    def everyone(self) -> pd.Series:
        """The weights of the real and the synthetic people."""
        return pd.concat([self.weights["weight"], self.synthetic["weight"]])

    def real_weights(self, ids: pd.Index) -> pd.Series:
        """For analyses that only real people can take part in."""
        return self.credited.reindex(ids, fill_value=0).clip(lower=_LEAST_WEIGHT)

    def with_synthetic(self, values: pd.Series) -> pd.Series:
        """Real people's labels, and each synthetic person with their donor's."""
        return pd.concat([values, values[self.synthetic["donor"]].set_axis(self.synthetic.index)])

    def values(self, real: pd.DataFrame, ids: list[str]) -> pd.DataFrame:
        """For these synthetic people, the columns that `real` has for the sample."""
        people = self.synthetic.loc[ids]
        sexes = self.sample["sex"][people["donor"]].to_numpy()
        made = pd.concat(
            synthesised(real.loc[own.index], own, people[sexes == sex]) for sex, own in self.sample.groupby("sex")
        ).loc[ids]
        made.update(people.filter([name for name in PREDICTORS if name in made and real[name].notna().any()]))
        if "bmi" in made and {"stature_mm", "mass_kg"} <= set(people):
            made["bmi"] = people["mass_kg"] / (people["stature_mm"] / 1000) ** 2
        return made
