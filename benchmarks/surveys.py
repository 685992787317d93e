"""Each measurement over stature, against the surveys.

These are other people than the scans', so a few per cent mean nothing.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.harness import SHARED, mannequins, spring
from morphotype import Scan, frame_body, measure_body

# Ours, then the columns of ANSUR I and of Snyder's children.
_LIKE = {
    "head_girth_mm": ("HEAD_CIRC", "HEAD CIRCUMFERENCE"),
    "neck_girth_mm": ("`NECK_CIRC-OVER_LARYNX`", "NECK CIRCUMFERENCE"),
    "neck_base_girth_mm": ("`NECK_CIRC-BASE`", None),
    "chest_girth_mm": ("CHEST_CIRC", "CHEST CIRCUMFERENCE"),
    "underbust_girth_mm": ("`CHEST_CIRC-BELOW_BUST_`", None),
    "narrowest_waist_girth_mm": ("WAIST_CIRC_NATURAL", "NATURAL WAIST CIRCUMFERENCE"),
    "waist_girth_mm": ("`WAIST_CIRC-OMPHALION`", "WAIST CIRCUMFERENCE"),
    "hip_girth_mm": ("BUTTOCK_CIRC", "HIP CIRCUMFERENCE"),
    "thigh_girth_mm": ("`THIGH_CIRC-PROXIMAL`", "UPPER THIGH CIRCUMFERENCE"),
    "knee_girth_mm": ("KNEE_CIRC", None),
    "calf_girth_mm": ("CALF_CIRC", "CALF CIRCUMFERENCE"),
    "ankle_girth_mm": ("ANKLE_CIRC", "ANKLE CIRCUMFERENCE"),
    "upper_arm_girth_mm": ("`ARM_CIRC-AXILLARY`", "UPPER ARM CIRCUMFERENCE"),
    "wrist_girth_mm": ("`WRIST_CIRC-STYLION`", "WRIST CIRCUMFERENCE"),
    "bust_height_mm": ("CHEST_HT", None),
    "waist_height_mm": ("(TENTH_RIB + ILIOCRISTALE_HT) / 2", "WAIST HEIGHT"),
    "outside_leg_mm": ("(TENTH_RIB + ILIOCRISTALE_HT) / 2", None),
    "hip_height_mm": ("BUTT_HT", "HIP HEIGHT AT BUTTOCKS"),
    "crotch_height_mm": ("CROTCH_HT", "GLUTEAL FURROW HEIGHT"),
    "shoulder_width_mm": ("BIACROMIAL_BRTH", "BIOCROMIAL BREADTH"),
    "across_back_mm": ("INTRSCY_DIST", None),
    "bust_span_mm": ("BUSTPOINT_TO_BUSTPOINT_BRTH", None),
    "back_length_mm": ("WAIST_NAT_LNTH", None),
    "front_length_mm": ("WST_NAT_FRONT", None),
    "crotch_length_mm": ("CROTCH_NAT_WAIST", None),
    "back_rise_mm": ("CRTCH_PST_NATURAL", None),
    "arm_length_mm": ("`SLEEVE-OUTSEAM_LNTH`", None),
    "sleeve_length_mm": ("spine_to_wrist", None),
}
_SOLDIERS_WAISTS = 0.52  # of stature: nine in ten of ANSUR I's men are under it


@dataclass
class Ratios:
    cells: tuple

    met = True
    heading = ("Over stature, in %", "SPRING men", "ANSUR I men", "Synthetic children of 3 to 5", "Snyder's")


def _ours(scans):
    table = pd.DataFrame([measure_body(frame_body(scan).apply(scan)).values for scan in scans])
    return 100 * table.div(table["stature_mm"], axis=0)


def rows():
    men = _ours(list(spring().values())[:154]).query(f"waist_girth_mm < {100 * _SOLDIERS_WAISTS}").median()
    soldiers = pd.read_csv(SHARED / "data/surveys/ansur1_1988.csv").rename(
        columns={"SPINE_TO_WRIST_LNTH_(SL)": "spine_to_wrist"}
    )
    soldiers = soldiers[soldiers["sex"].str.upper().str.startswith("M")]
    bodies, faces, _ = mannequins("children")
    small = _ours(Scan(body, faces) for body in bodies[np.ptp(bodies[..., 2], axis=1) < 1100]).median()
    children = pd.read_csv(SHARED / "data/surveys/snyder_1977_children.csv").query("940 < STATURE < 1100")
    for name, (adult, child) in _LIKE.items():
        values = [men[name], 100 * (soldiers.eval(adult) / soldiers["STATURE"]).median()]
        values += [small[name], 100 * (children[child] / children["STATURE"]).median()] if child else []
        yield Ratios((f"`{name}`", *(f"{value:.1f}" for value in values), *[""] * (4 - len(values))))
