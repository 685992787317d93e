"""The right arm of a framed body, hanging or held out, straight or a little bent."""

from functools import cached_property

import numpy as np

from morphotype.geometry.measure.tape import Slicer, Tape, UnmeasurableError, extreme
from morphotype.geometry.scan import Scan
from morphotype.geometry.trunk import Profile

_REACH = (0.25, 0.52)  # shoulder to fingertip or fist, in statures
# Fractions of the way from the shoulder to the wrist:
_UPPER_ARM, _ELBOW = np.arange(0.32, 0.5, 0.02), 0.56
_ARMPIT_BRIDGE = np.radians(90)  # where the arm touches the trunk, a scan has no surface


class Arm:
    def __init__(self, body: Scan, profile: Profile, shoulder: np.ndarray) -> None:
        self.shoulder, self.stature, self.spacing = shoulder, profile.stature, profile.spacing
        wanted = profile.is_arm(body.vertices) & (body.vertices[:, 0] < 0) & body.is_used
        distances = np.linalg.norm(body.vertices[wanted] - shoulder, axis=1)
        if not _REACH[0] < distances.max(initial=0) / self.stature < _REACH[1]:
            raise UnmeasurableError("no whole right arm can be told from the trunk")
        self.scan = body.keeping(wanted)
        self.tip = self.scan.vertices[distances > distances.max() - 0.02 * self.stature].mean(axis=0)

    def _across(self, start: np.ndarray, end: np.ndarray) -> Slicer:
        return Slicer(self.scan, start, end - start, self.spacing)

    @cached_property
    def wrist(self) -> Tape:
        """The narrowest place that has a wider hand beyond it."""
        whole, reach = self._across(self.shoulder, self.tip), float(np.linalg.norm(self.tip - self.shoulder))
        near, far = (whole.loop(share * reach, _ARMPIT_BRIDGE).centre for share in (0.52, 0.7))
        forearm = self._across(near, far)
        distances = np.linspace(0.1, 0.46, 46) * reach
        girths = forearm.girths(distances)
        widening = np.fmax.accumulate(girths[::-1])[::-1] - girths
        if not np.nan_to_num(widening).max() > 0.02 * np.nan_to_num(girths).max():
            raise UnmeasurableError("no hand can be told from the forearm")
        return forearm.loop(distances[extreme(widening, largest=True)])

    @cached_property
    def elbow(self) -> Tape:
        wrist = self.wrist.centre
        return self._across(self.shoulder, wrist).loop(
            _ELBOW * float(np.linalg.norm(wrist - self.shoulder)), _ARMPIT_BRIDGE
        )

    @cached_property
    def upper_arm(self) -> Tape:
        """Halfway to the elbow, or as little below as clears the armpit."""
        joint = self.shoulder + np.array([0.006, 0, -0.025]) * self.stature
        slicer = self._across(joint, self.elbow.centre)
        distances = (_UPPER_ARM - 0.06) * np.linalg.norm(self.wrist.centre - self.shoulder)
        closed = np.flatnonzero(np.isfinite(slicer.girths(distances, _ARMPIT_BRIDGE)))
        if not len(closed):
            raise UnmeasurableError("the upper arm is pressed against the trunk")
        return slicer.loop(distances[closed[0]], _ARMPIT_BRIDGE)

    @cached_property
    def length(self) -> Tape:
        along = self.wrist.centre - self.shoulder
        outwards = np.array([along[2], 0, -along[0]])
        return Tape.along(np.array([self.shoulder, self.elbow.farthest(outwards), self.wrist.farthest(outwards)]))
