"""Units, as people write them."""

import re
import unicodedata

MILLIMETRES = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4}
SCAN_MILLIMETRES = MILLIMETRES | {"dm": 100.0}
"""By unit that a scan may be said to be in, the millimetres in one. Decimetres are never guessed: few programs write
them, and a reconstruction from photographs, which has no unit at all, is easily 10 to 20 units tall."""
LENGTHS = MILLIMETRES | {"ft": 304.8}
KILOGRAMS = {"kg": 1.0, "lb": 0.45359237, "hg": 0.1, "g": 0.001}
FACTORS = LENGTHS | KILOGRAMS | {"years": 1.0, "": 1.0}
"""By unit, what takes it to ours."""

_SPELLINGS = {
    "mm": r"mm|millimet(?:re|er)s?",
    "cm": r"cms?|centimet(?:re|er)s?",
    "m": r"m|met(?:re|er)s?",
    "in": r"inch(?:es)?|ins?\.?|[\"”″]|''",
    "ft": r"ft\.?|feet",
    "kg": r"kgs?|kilo(?:gram)?s?",
    "lb": r"lbs?\.?|pounds?",
    "g": r"g|grams?",
    "years": r"years?|yrs?",
}
_ANY = "|".join(f"(?:{each})" for each in _SPELLINGS.values())
_ENDING = re.compile(rf"(?:[\s_,./(\[-]+(?:in\s+)?({_ANY})|(?<=[a-z]{{3}})(mm|cm|kg|lbs))[)\]]?$", re.IGNORECASE)


def unit_named(word: str) -> str:
    """Our short name for a unit, or ""."""
    bare = word.strip("()[] ")
    return next((unit for unit, spelling in _SPELLINGS.items() if re.fullmatch(spelling, bare, re.IGNORECASE)), "")


def split_unit(header: str) -> tuple[str, str]:
    """`Waist (cm)` gives `Waist` and `cm`. The unit is "" if there is none."""
    header = unicodedata.normalize("NFKC", header)
    ending = _ENDING.search(header)
    return (header[: ending.start()], unit_named(ending[1] or ending[2])) if ending else (header, "")
