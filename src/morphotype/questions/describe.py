"""Say what sets some subjects apart, in measurements."""

import numpy as np
import pandas as pd

_RATIOS = {
    "waist/hip": ("waist_girth_mm", "hip_girth_mm"),
    "chest/waist": ("chest_girth_mm", "waist_girth_mm"),
    "chest/hip": ("chest_girth_mm", "hip_girth_mm"),
}
_RATIO_WORDS = {
    "waist/hip": ("marked waist", "wide waist"),
    "chest/waist": ("straight chest", "tapered"),
    "chest/hip": ("hips fuller", "chest fuller"),
}
_BUILD_WORDS = (("very slim", -1.5), ("slim", -0.5), ("medium", 0.5), ("full", 1.5), ("very full", np.inf))
MAIN_GIRTHS = "^(chest|waist|hip|ball|instep)_girth"
_NOTABLE = 0.4  # standard deviations


def plain_name(column: str) -> str:
    return column.removesuffix("_mm").removesuffix("_l").removesuffix("_deg").removesuffix("_kg").replace("_", " ")


def size_column(measurements: pd.DataFrame) -> str | None:
    """What the others are divided by to leave shape."""
    return next((name for name in ("stature_mm", "foot_length_mm") if name in measurements), None)


def relative(measurements: pd.DataFrame) -> pd.DataFrame:
    """The lengths over stature or foot length, without that column."""
    size = size_column(measurements)
    lengths = measurements.filter(regex="_mm$")
    return lengths.drop(columns=size).div(lengths[size], axis=0) if size else lengths


def build(measurements: pd.DataFrame) -> pd.Series | None:
    """Girth for size: the mean over the main girths. Subjects without any get the median."""
    girths = relative(measurements).filter(regex=MAIN_GIRTHS)
    values = (girths / girths.median()).mean(axis=1)
    return values.fillna(values.median()) if size_column(measurements) and values.notna().any() else None


def with_ratios(measurements: pd.DataFrame) -> pd.DataFrame:
    ratios = {
        name: measurements[a] / measurements[b] for name, (a, b) in _RATIOS.items() if {a, b} <= set(measurements)
    }
    return measurements.assign(**ratios)


def describe_types(measurements: pd.DataFrame, labels: np.ndarray) -> pd.DataFrame:
    """A row per label: a short `name`, a `description` in centimetres and ratios, and the median measurements."""
    table = with_ratios(measurements).dropna(axis=1, how="all")
    medians, shape, girth = table.groupby(labels).median(), relative(table), build(table)
    if girth is None:
        return medians.reset_index(drop=True)
    size = table[size_column(table)].median()
    main = shape.filter(
        regex="^(chest|waist|hip|thigh)_girth|^(ball|instep|toe)_"
        if "stature_mm" not in table
        else "^(chest|waist|hip|thigh)_girth"
    )
    gaps = main.groupby(labels).median() - main.median()
    builds = (girth.groupby(labels).median() - girth.median()) / (girth.std() or 1)
    ratios = table.filter(items=list(_RATIOS))
    # Ratios go with build, which the name has already said.
    slopes = ratios.apply(girth.cov) / (girth.var() or 1) if len(ratios.columns) else pd.Series(dtype=float)
    rest = ratios - np.outer(girth, slopes)
    leanings = ((rest.groupby(labels).median() - rest.median()) / rest.std()).fillna(0)

    names, descriptions = [], []
    for label in medians.index:
        words = [next((word for word, top in _BUILD_WORDS if builds[label] < top), "medium")]
        farthest = (gaps.loc[label] / main.std()).abs().nlargest(2).index
        details = [f"{plain_name(name)} {gaps.loc[label, name] * size / 10:+.1f} cm" for name in farthest]
        text = f"{', '.join(details)} at equal {plain_name(str(size_column(table)))}"
        if len(ratios.columns):
            ratio = leanings.loc[label].abs().idxmax()
            if abs(leanings.loc[label, ratio]) > _NOTABLE:
                words.append(_RATIO_WORDS[ratio][int(leanings.loc[label, ratio] > 0)])
            text += f"; {ratio} {medians.loc[label, ratio]:.2f} against {ratios[ratio].median():.2f}"
        names.append(", ".join(words))
        descriptions.append(text)
    return pd.concat(
        [pd.DataFrame({"name": names, "description": descriptions}), medians.round(3).reset_index(drop=True)], axis=1
    )


def percentiles(table: pd.DataFrame, weights: pd.Series) -> pd.DataFrame:
    """Each value's place in its column, from 0 to 100: the weight below it, and half the weight level with it."""

    def of(column: pd.Series) -> pd.Series:
        level = weights.groupby(column).sum()
        return column.map(100 * (level.cumsum() - level / 2) / level.sum())

    return pd.DataFrame({name: of(table[name]) for name in table.columns}, index=table.index)
