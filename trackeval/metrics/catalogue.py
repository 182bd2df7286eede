"""The registry of measures."""

from dataclasses import replace
from functools import cache
from pkgutil import resolve_name

from trackeval.metrics.interface import Metric, Scorer, signed
from trackeval.metrics.values import Layout

# In the order of summary.csv. They are named and not imported, since they describe metrics in their own sentences.
SCORERS = [
    "trackeval.metrics.information.scorer:InformationScorer",
    "trackeval.metrics.accuracy:AccuracyScorer",
    "trackeval.metrics.excess:ExcessScorer",
    "trackeval.metrics.track_loss:TrackLossScorer",
    "trackeval.metrics.innovations:InnovationScorer",
    "trackeval.metrics.classification.modes:ModeScorer",
    "trackeval.metrics.extras:ExtraScorer",
    "trackeval.metrics.sets.scorer:SetScorer",
    "trackeval.metrics.sets.caps:CapScorer",
]


@cache
def scorer(name: str) -> Scorer:
    return resolve_name(name)()


def registered() -> dict[str, Metric]:
    return _metrics(*SCORERS)


@cache
def _metrics(*scorers: str) -> dict[str, Metric]:
    return {name: metric for each in scorers for name, metric in scorer(each).metrics.items()}


def leading(role: str | None = None) -> list[str]:
    """The metrics of a report's first table, accuracy first; with a role, those that have it."""
    known = {name: each for name, each in registered().items() if each.headline and role in (None, each.role)}
    return sorted(known, key=lambda name: (known[name].role != "accuracy", known[name].headline))


def describe(metric: str, layout: Layout | None = None) -> Metric:
    """With a layout, an error gets its components' unit, if they share one. An unknown metric is not ranked."""
    known = registered()
    name, _, suffix = (metric, "", "") if metric in known else metric.partition(".")
    found = known.get(name) or signed(name, "", None)
    if layout and found.state_unit:
        whole = layout.position() if found.on_position else layout.state
        members = layout.groups.get(suffix) or ((suffix,) if suffix in layout.state else whole)
        if (unit := layout.unit(members)) and found.squared:
            unit = f"{unit}²" if unit.isalpha() else f"({unit})²"
        found = replace(found, unit=unit)
    if suffix:
        title = f"{found.title} in {suffix}" if name == "bias" else f"{suffix} {found.title}".rstrip()
        robust, excess = (other and f"{other}.{suffix}" for other in (found.robust, found.excess))
        return replace(found, title=title, robust=robust, excess=excess)
    return found
