"""One run: where the target went, and what each filter made of it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from trackeval.data import Array
from trackeval.errors import require_among
from trackeval.report import style, text
from trackeval.report.charts import Axis, Chart, Line, Text, boxes, drawable, rule
from trackeval.report.figures import lines
from trackeval.results.record import Record, SampleRun
from trackeval.words import listed

_MOST_READINGS = 2_000


def position(record: Record) -> tuple[str, ...]:
    """The components that say where the target is; failing any sign of that, the first."""
    state = record.layout.state
    groups = {name.lower(): members for name, members in record.layout.groups.items()}
    usual = tuple(name for name in state if name.lower() in ("x", "y", "z", "east", "north", "up"))
    return groups.get("position") or usual or state[:1]


def trajectory(record: Record, components: Sequence[str] | None = None, whole: bool = False) -> Chart:
    """Truth, measurements and estimates: one component against time, or two against each other.

    A diverged estimate or a wild measurement leaves the frame, and does not shrink the path to a dot, unless `whole`.
    """
    sample, names = _sample(record), tuple(components or position(record))[:2]
    picked = _indices(record, names)

    def points(states: Array) -> tuple[Array, Array]:
        return states[:, picked[0]] if len(picked) == 2 else _times(sample), states[:, picked[-1]]

    if len(picked) == 1:
        chart = against_time(record, _axis_name(record, names[0]))
        chart.add(Line(*points(sample.truth), colour="#9aa3ad", width=2.6, label="truth", **_lone(sample)))
    else:
        chart = Chart(Axis(_axis_name(record, names[0])), Axis(_axis_name(record, names[1])), height=2.0)
        _path_by_mode(chart, record, *points(sample.truth))
    drawn = [(_estimate(record, label, *points(mean)), mean) for label, mean in _means(record).items()]
    if sample.measured is not None and np.isfinite(sample.measured[:, picked]).all(axis=1).any():
        drawn.append((measured(*points(sample.measured)), sample.measured))
    for line, states in drawn:
        near = _near(states[:, picked], sample.truth[:, picked]) | whole
        chart.add(line, hold="")
        chart.x.held.append(line.x[near])
        chart.y.held.append(line.y[near])
    if len(names) == 2 and _unit(record, names[0]) == _unit(record, names[1]):
        across, up = (np.ptp(axis.limits()) for axis in (chart.x, chart.y))
        chart.to_scale = bool(across / 8 < up < 1.5 * across)  # or else the path would be a sliver
    return chart


def distances(record: Record) -> dict[str, Array]:
    """Each filter's distance from the true position, along the run."""
    truth, picked = _sample(record).truth, _indices(record, position(record))
    errors = {label: record.layout.wrap(mean - truth) for label, mean in _means(record).items()}
    return {label: np.hypot.reduce(np.abs(error[:, picked]), axis=1) for label, error in errors.items()}


def sample_error(record: Record) -> Chart:
    """Each filter's position error in the sample run."""
    names, times = position(record), _times(_sample(record))
    chart = against_time(record, f"Error in {listed(names, 3)}{_unit(record, names[0])}")
    lines.add_ranked(chart, [_estimate(record, label, times, y) for label, y in distances(record).items()], whole=True)
    return chart


def component_error(record: Record, component: str | None = None) -> Chart:
    """Each estimate, and the measurement, less the truth: what a path that covers much ground cannot show."""
    sample, name = _sample(record), component or position(record)[0]
    (index,), times = _indices(record, [name]), _times(sample)

    def error(states: Array) -> Array:
        return record.layout.wrap(states - sample.truth)[:, index]

    drawn = [_estimate(record, label, times, error(mean)) for label, mean in _means(record).items()]
    if sample.measured is not None and np.isfinite(sample.measured[:, index]).any():
        drawn.append(measured(times, error(sample.measured)))
    chart = against_time(record, f"{name} less the truth{_unit(record, name)}")
    sizes = [np.nanquantile(np.abs(line.y), 0.95) for line in drawn if not np.isnan(line.y).all()]
    reach = 6 * min(filter(None, sizes), default=np.inf)
    for line in drawn:
        chart.add(line, hold="x")
        chart.y.held.append(line.y[np.abs(line.y) <= reach])
    chart.add(rule(y=0))
    return chart


def modes(record: Record) -> Chart:
    """The probability that each filter gives to the second of two modes, or to the true one of several."""
    sample = _sample(record)
    if not sample.mode_probabilities or sample.modes is None:
        raise lines.nothing("true modes with mode probabilities")
    names, steps = record.layout.modes, np.arange(len(sample.times))
    chart = against_time(record, f"Probability of {names[1] if len(names) == 2 else 'the true mode'}")
    for label in lines.by_merit(record, sample.mode_probabilities):
        chances = sample.mode_probabilities[label]
        of_truth = np.where(sample.modes >= 0, chances[steps, sample.modes], np.nan)
        chart.add(_estimate(record, label, _times(sample), chances[:, 1] if len(names) == 2 else of_truth))
    chart.y.low, chart.y.high = -0.03, 1.03
    return chart


def extra(record: Record, name: str) -> Chart:
    """A further number that trackers give at each step."""
    sample = _sample(record)
    chart = against_time(record, name)
    for label in lines.by_merit(record, sample.extras[name]):
        chart.add(_estimate(record, label, _times(sample), sample.extras[name][label]))
    return chart


def readings(record: Record, name: str, times: Array, values: Array) -> Chart:
    """One quantity as the sensor gave it, which need not be a component of the state."""
    chart, sample = against_time(record, name), _sample(record)
    every = -(-len(times) // _MOST_READINGS) or 1
    chart.add(measured(times[::every] - (sample.times[0] - _times(sample)[0]), values[::every]))
    return chart


def against_time(record: Record, title: str) -> Chart:
    """An empty chart of the run. The first true mode stays white; each other has a grey of its own."""
    sample = _sample(record)
    times, start = _times(sample), sample.times[0] - _times(sample)[0]
    chart = Chart(Axis(f"Time since {start:.13g}" if start else "Time", margin=0.02), Axis(text.drawn(title, 32)))
    edges = np.r_[times[0], (times[1:] + times[:-1]) / 2, times[-1]]
    for mode, look in _shades(record, 0.09, 0.3).items() if len(times) > 1 else ():
        starts, ends = np.flatnonzero(np.diff(np.r_[0, sample.modes == mode, 0])).reshape(-1, 2).T
        chart.add(boxes(edges[starts], edges[ends], 0, 1, across="y", layer=-1, **look))
        chart.x.grid = chart.y.grid = False
    return chart


def measured(x: Array, y: Array) -> Line:
    size = 1.5 if len(x) <= 300 else 0.6
    return Line(x, y, label="measured", width=0, marker="o", size=size, layer=4, followed=True)


def _estimate(record: Record, label: str, x: Array, y: Array) -> Line:
    return lines.filter_line(record, label, x, y, width=0.8, layer=3, followed=True)


def _sample(record: Record) -> SampleRun:
    if record.sample is None:
        raise lines.nothing("sample run")
    return record.sample


def _means(record: Record) -> dict[str, Array]:
    means = _sample(record).means
    return {label: means[label] for label in lines.by_merit(record, means)}


def _times(sample: SampleRun) -> Array:
    """Clock times such as 1.7e9 s are counted from the run's start."""
    return sample.times - sample.times[0] * (abs(sample.times[0]) > 1e3 * np.ptp(sample.times) > 0)


def _indices(record: Record, names: Sequence[str]) -> list[int]:
    for name in names:
        require_among(name, record.layout.state, f"Unknown component '{name}'.")
    return [record.layout.state.index(name) for name in names]


def _near(points: Array, truth: Array) -> Array:
    """Which points lie within the size of the true path from it, or within a few times their usual distance."""
    distance = np.abs(drawable(points) - truth).max(axis=1)
    if not (known := np.isfinite(distance)).any():
        return known
    size = np.ptp(truth[known], axis=0).max()
    return distance <= max(size / 2, min(8 * np.median(distance[known]), 3 * size or np.inf))


def _lone(sample: SampleRun) -> dict[str, Any]:
    return {"marker": "o"} if len(sample.times) == 1 else {}


def _unit(record: Record, component: str) -> str:
    return f" ({unit})" if (unit := record.layout.units.get(component)) else ""


def _axis_name(record: Record, component: str) -> str:
    return text.drawn(component + _unit(record, component), 32)


def _shades(record: Record, lightest: float, darkest: float) -> dict[int, dict[str, Any]]:
    """A grey and a name for each true mode of the run, after the first."""
    true = _sample(record).modes
    present = [] if true is None else np.unique(true[true > 0]).tolist()
    return {
        mode: {
            "colour": style.mixed("#ffffff", style.INK, dark),
            "label": text.drawn(f"truth: {record.layout.modes[mode]}"),
        }
        for mode, dark in zip(present, np.linspace(lightest, darkest, len(present)), strict=True)
    }


def _path_by_mode(chart: Chart, record: Record, x: Array, y: Array) -> None:
    sample = _sample(record)
    chart.add(Line(x, y, "#d6d9dd", width=4.5, label="truth", **_lone(sample)))
    for mode, look in _shades(record, 0.4, 0.7).items():
        inside = np.asarray(sample.modes) == mode
        inside[:-1] |= inside[1:].copy()  # the mode at a step governs the move that leads to it
        chart.add(Line(np.where(inside, x, np.nan), y, width=4.5, **look))
    chart.texts.append(Text(x[0], y[0], "start", size=7, centred=False))
