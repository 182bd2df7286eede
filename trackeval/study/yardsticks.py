"""Two things to hold the filters against: the known-mode bound, and the raw measurement."""

import numpy as np

from trackeval.data import Array, Block, components
from trackeval.metrics import curves
from trackeval.metrics.scoring import Settings
from trackeval.metrics.values import Curve
from trackeval.models.bound import known_mode_variances, why_no_bound
from trackeval.models.fixes import fixes
from trackeval.models.simulation import Draw
from trackeval.results.record import Yardstick
from trackeval.study.definition import Study

_RUNS, _ROWS = 1_000, 200_000


def yardsticks(study: Study) -> tuple[Yardstick, Yardstick]:
    draw = study.simulator.draw(0, max(1, min(study.runs, _RUNS, _ROWS // study.scenario.steps)))
    block = draw.block()
    return _bound(study, draw, block), _raw(study, block)


def measured_state(study: Study, block: Block) -> Array:
    """What each measurement alone says of the scored components; NaN for those of which it says nothing."""
    assert block.measurements is not None
    sensors, measured = study.simulator.sensors, np.full(block.truth.shape, np.nan)
    for mode, sensor in enumerate(sensors):
        here = np.asarray(block.modes) == mode if len(sensors) > 1 else np.ones(measured.shape[:2], bool)
        found = fixes(sensor, block.measurements[here])
        for index, name in enumerate(found.names):
            if name in block.state:
                measured[here, block.state.index(name)] = found.mean[:, index]
    return measured


def _bound(study: Study, draw: Draw, block: Block) -> Yardstick:
    model = study.simulator.model
    if reason := why_no_bound(study.scenario):
        return Yardstick(note=f"There is no known-mode bound: {reason}.")
    try:
        variances = components(known_mode_variances(draw), model.state, block.state)
    except np.linalg.LinAlgError:
        return Yardstick(note="There is no known-mode bound: an innovation covariance is singular.")
    what = "a Kalman filter told the true modes"
    if not model.linear:
        what = "the posterior Cramér-Rao recursion, told the true modes and linearised along each run's truth"
    return _rmse(study.settings, block, variances, f"The known-mode bound is the error of {what}")


def _raw(study: Study, block: Block) -> Yardstick:
    squares = (measured_state(study, block) - block.truth) ** 2
    raw = _rmse(study.settings, block, squares, "The raw measurement is the error of one step's measurement alone")
    return (
        raw if raw.values else Yardstick(note="There is no raw measurement to beat: one alone fixes no scored group.")
    )


def _rmse(settings: Settings, block: Block, squares: Array, what: str) -> Yardstick:
    """From (run, step, component) squared errors. Rows that lack one are left out."""
    layout, window = settings.layout, settings.parsed_window()
    yardstick = Yardstick(note=f"{what}, over the first {len(squares):,} of the runs.")
    points, inside = curves.points(settings.steps), window.inside(block).T
    for metric, names in (
        {"rmse": layout.state} | {f"rmse.{key}": names for key, names in layout.groups.items()}
    ).items():
        rows = squares[..., [layout.state.index(name) for name in names]].sum(axis=-1)
        known = np.isfinite(rows)
        if not (known & inside).any():
            continue
        with np.errstate(invalid="ignore"):
            by_step = np.sqrt(np.bincount(points, np.where(known, rows, 0).sum(0)) / np.bincount(points, known.sum(0)))
        no_band = np.full_like(by_step, np.nan)
        yardstick.curves[metric] = Curve(x=curves.last_steps(settings.steps), value=by_step, low=no_band, high=no_band)
        pooled = np.nanmax(by_step[points[window.steps]]) if window.peak else np.sqrt(rows[known & inside].mean())
        yardstick.values[metric] = float(pooled)
    return yardstick
