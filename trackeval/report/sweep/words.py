"""A sweep's parameters and cases in words, and the measures that it is about."""

from collections.abc import Sequence

from trackeval.grouping import grouped
from trackeval.report import measures, proposed
from trackeval.results.sweeps import Case, SweepDesign, Swept
from trackeval.trackers.spec import belongs_to_filter
from trackeval.words import listed

_SIDES = {
    "both": "in the truth and the filters alike",
    "truth": "in the truth alone, while the filters kept their model",
    "filters": "in the filters alone, while the truth stayed the same",
}
_WORDS = {
    "sigma": "σ",
    "tau": "τ",
    "stay": "stay probability",
    "scale": "factor",
    "detection": "detection probability",
    "sensors": "sensor",
}
_MOST_PLACES = 6

Point = tuple[float, ...]


def parameter(design: SweepDesign, place: int) -> str:
    """Short enough for a table's head: modes.cv.q is "cv q"."""
    varied = design.varied[place]
    parts = [part for part in varied.path.split(".") if part not in ("modes", "*", "constants", "arguments")]
    parts = parts[1:] if parts[:2] in (["sensor", "detection"], ["sensor", "clutter"]) else parts
    # A path counts sensors from 0, and a paper from 1.
    said = [str(int(part) + 1) if part.isdecimal() else _WORDS.get(part, part) for part in parts]
    side = {"truth": "true ", "filters": "assumed " * (not belongs_to_filter(varied.path))}
    return side.get(varied.of, "") + " ".join(said)


def value(number: float) -> str:
    return f"{number:.12g}".replace("-", "−")


def varied(design: SweepDesign, paths: bool = True) -> list[str]:
    """A sentence for each parameter, which says which side was varied."""
    said = []
    for place, each in enumerate(design.varied):
        values = listed([*map(value, each.values)], len(each.values))
        but = f"; {listed(each.unmoved)} did not change with it" * bool(each.unmoved)
        name = parameter(design, place) + f" ({each.path})" * (paths and each.path != parameter(design, place))
        said.append(f"The {name} took the values {values}, {_SIDES[each.of]}{but}.")
    return said


def where(swept: Swept, cases: Sequence[Case]) -> str:
    if len(cases) == len(swept.records):
        return "in every case"
    design, every = swept.design, grouped(swept.design.points())
    found = grouped((case.scenario, case.at) for case in cases)
    alike = grouped((_places(design, own, every[scenario]), scenario) for scenario, own in found.items())
    return "; ".join(
        places
        if len(names) == len(design.scenarios)
        else f"{'in' if places or not design.varied else 'throughout'} {listed(names)} {places}".strip()
        for places, names in alike.items()
    )


def _places(design: SweepDesign, found: list[Point], every: list[Point]) -> str:
    """Within one scenario, as shortly as whole rows and columns of the grid allow."""
    names = [parameter(design, place) for place in range(len(design.varied))]

    def points(some: list[Point]) -> str:
        values = [f"({', '.join(map(value, at))})" for at in some]
        return f"at ({', '.join(names)}) = {listed(values, _MOST_PLACES, ' or ')}"

    if not (others := [at for at in every if at not in found]):
        return ""
    said, left = [], found
    for place, each in enumerate(design.varied):
        whole = [number for number in each.values if not any(at[place] == number for at in others)]
        if any(at[place] in whole for at in left):
            said.append(f"wherever the {names[place]} is {listed([*map(value, whole)], last=' or ')}")
            left = [at for at in left if at[place] not in whole]
    if (left or len(said) > 1) and len(others) < min(len(found), 3):
        return f"everywhere but {points(others)}"
    return ", and ".join(said + [points(left)] * bool(left))


def deciding(case: Case) -> str:
    return proposed.compared(case.record)[0]


def shown(swept: Swept) -> list[str]:
    """The measures of the table and of the paper's figures: those chosen, or else accuracy and its robust form."""
    chosen = [m for m in swept.records[0].focus.metrics if any(measures.defined(each, m) for each in swept.records)]
    accuracy = (m for each in swept.records for m in measures.deciding(each) if m not in measures.information(each))
    return chosen or list(dict.fromkeys(accuracy))


def further(swept: Swept) -> list[str]:
    """Where none were chosen, the page also has the other measures of a result's first table."""
    every = (metric for record in swept.records if not record.focus.metrics for metric in measures.headline(record))
    return [metric for metric in dict.fromkeys(every) if metric not in shown(swept)]


def having(swept: Swept, metric: str) -> list[Case]:
    return [case for case in swept.cases if measures.defined(case.record, metric)]
