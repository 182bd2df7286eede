"""Whether a result and a baseline measured the same thing on the same runs, and which filters correspond."""

from collections.abc import Iterator, Sequence

import numpy as np

from trackeval.errors import InputError, require_among
from trackeval.metrics.information.summary import Grid
from trackeval.results.gate.baseline import Baseline
from trackeval.results.record import Measuring

_NOT_DATA = {"name", "description", "source", "choices", "filters", "filter", "grid", "units"}


def require_comparable(old: Baseline, new: Baseline, where: object) -> None:
    if cause := next(_mismatches(old, new), None):
        raise InputError(
            f"{where}: the baseline does not fit this result, as {cause}. "
            "Make the result as the baseline was made, or accept a new baseline."
        )


def _mismatches(old: Baseline, new: Baseline) -> Iterator[str]:
    """The plainest cause first: most of them change the data's hash too."""

    def differ(what: str, before: object, after: object) -> Iterator[str]:
        if before != after:
            yield f"{what} {before} in the baseline and {after} here"

    yield from differ("the command was", f"`{old.kind}`", f"`{new.kind}`")
    simulated = old.origin.seed is not None
    before, after = old.origin.scenario or {}, new.origin.scenario or {}
    changed = sorted(key for key in (before.keys() | after.keys()) - _NOT_DATA if before.get(key) != after.get(key))
    same_data = old.origin.data_hash == new.origin.data_hash
    if old.origin.fingerprint and (not simulated or set(changed) <= {"truth"}):
        same_data = same_data or old.origin.fingerprint.matches(new.origin.fingerprint)
    if simulated and not same_data and changed and changed != ["steps"]:
        yield f"the scenario ('{new.name}', against the baseline's '{old.name}') differs in {', '.join(changed)}"
    yield from differ("the number of runs is", f"{old.runs:,}", f"{new.runs:,}")
    if simulated:  # scored files may have clocks of their own
        yield from differ("the number of steps is", f"{old.steps:,}", f"{new.steps:,}")
    yield from differ("the seed is", old.origin.seed, new.origin.seed)
    yield from differ("the scored state is", sorted(old.layout.state), sorted(new.layout.state))
    if not same_data and not simulated:
        yield "the truth differs, so the runs cannot be paired"
    elif not same_data:
        versions = " and ".join(each.origin.versions.get("numpy", "unknown") for each in (old, new))
        yield f"the same seed gave other truth or measurements (NumPy {versions}), so the runs cannot be paired"
    for group, members in old.layout.groups.items():
        yield from differ(f"the group '{group}' is", sorted(members), sorted(new.layout.groups.get(group, ())))
    for option, was, now in zip(Measuring._fields, old.origin.measuring, new.origin.measuring, strict=True):
        if option != "loss_distance":
            yield from differ(f"{option} is", repr(was), repr(now))
        elif was and now:  # without one, there is no track loss to compare
            yield from differ("the loss distance is", was, now)
    if old.grid and new.grid and not _same_grid(old.grid, new.grid):
        yield from differ("the grid is", _in_words(old.grid), _in_words(new.grid))


def _same_grid(old: Grid, new: Grid) -> bool:
    if (sorted(old.components), old.modes) != (sorted(new.components), new.modes):
        return False
    widths = [new.widths[new.components.index(name)] for name in old.components]
    return np.allclose(old.widths, widths, rtol=1e-9, atol=0)


def _in_words(grid: Grid) -> str:
    widths = ", ".join(f"{name} {width:.12g}" for name, width in zip(grid.components, grid.widths, strict=True))
    return f"(cell widths {widths}{'; by mode' * grid.modes})"


def paired_filters(old: Baseline, new: Baseline, only: Sequence[str]) -> dict[str, str]:
    """The baseline's label for each filter to check. Lone filters correspond whatever they are called."""
    if len(old.filters) == len(new.filters) == 1 and set(only) <= {*old.filters, *new.filters}:
        return dict(zip(new.filters, old.filters, strict=True))
    for label in only:
        require_among(label, old.filters, f"The baseline has no filter '{label}'.")
    labels = list(only or old.filters)
    if missing := [label for label in labels if label not in new.filters]:
        raise InputError(
            f"The baseline has {', '.join(map(repr, missing))}, but the result has only "
            f"{', '.join(map(repr, new.filters))}. Run each under its baseline's label (LABEL=...), "
            "name those to check with --filter, or accept a new baseline."
        )
    return {label: label for label in labels}
