"""A built-in tracker in clutter, on either back end."""

from dataclasses import dataclass, replace

import numpy as np

from trackeval.data import Array, Estimates, Scans, Tracks
from trackeval.models.model import Model
from trackeval.trackers.association.rules import ONE_TARGET, Association
from trackeval.trackers.builtin import NOT_FINITE
from trackeval.trackers.protocol import Design


@dataclass(frozen=True)
class InClutter:
    design: Design
    rules: Association
    backend: str = "compiled"

    def why_untold(self, model: Model) -> str:
        return ""

    @np.errstate(all="ignore")
    def track(self, model: Model, measurements: Array | Scans, first_run: int) -> Estimates | Tracks:
        scans = model.as_scans(measurements)
        if self.backend == "stonesoup":
            from trackeval.trackers.library.association import follow

            return follow(self.rules, model, scans, first_run)
        from trackeval.trackers.association.many_targets import follow_many
        from trackeval.trackers.association.one_target import follow_one

        follow_all = follow_one if self.rules.method in ONE_TARGET else follow_many
        found, failed = follow_all(model, self.design, self.rules, scans)
        return replace(found, failures=dict.fromkeys((first_run + np.flatnonzero(failed)).tolist(), NOT_FINITE))
