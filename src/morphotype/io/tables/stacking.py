"""Several tables of people as one."""

import pandas as pd

from morphotype.io.tables.measurements import recognise_measurements
from morphotype.io.tables.names import find_column, find_id_column, name_key


def stacked(tables: list[pd.DataFrame], units: str | None) -> pd.DataFrame:
    """Columns are matched by name. A measurement whose name or unit differs between tables takes our name, in mm."""
    recognised = [recognise_measurements(table, units) for table in tables]
    forms: dict[str, set[tuple[str, str]]] = {}
    for _, origins in recognised:
        for name, origin in origins.items():
            forms.setdefault(name, set()).add((name_key(origin.column), origin.unit))

    names: list[str] = []
    aligned = []
    for table, (in_mm, origins) in zip(tables, recognised, strict=True):
        differing = {origins[name].column: name for name in origins if len(forms[name]) > 1}
        table = table.rename(columns=differing).assign(**in_mm[list(differing.values())])
        spellings = {name: find_column(names, name) for name in table.columns}
        if (first_ids := find_id_column(names)) not in spellings.values():
            spellings[find_id_column(table.columns)] = first_ids
        aligned.append(table.rename(columns={name: ours for name, ours in spellings.items() if ours}))
        names += [name for name in aligned[-1].columns if name not in names]
    rows = pd.concat(aligned, ignore_index=True)
    rows.attrs = tables[0].attrs
    return rows
