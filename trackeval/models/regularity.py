"""What filters and bounds assume of a user's model, tested on its values, so that Python functions are covered too."""

import numpy as np

from trackeval.data import Array
from trackeval.models.document import FieldError
from trackeval.models.equation import Equation
from trackeval.models.equation_table import Step
from trackeval.models.formulas.parsing import wrap
from trackeval.models.model import Model
from trackeval.models.sensor import Sensor

_TRIALS = 16
_PIECES, _CUTS = 8, 12


@np.errstate(all="ignore")
def check_whole_turns(model: Model) -> None:
    """Truth and filters wrap an angle at different moments, so a whole turn of it must make no difference."""
    generator = np.random.default_rng(0)
    x = generator.multivariate_normal(model.prior_mean, model.prior_covariance, _TRIALS, check_valid="ignore")
    x = np.where(model.angles, generator.uniform(-np.pi, np.pi, x.shape), x)
    steps = model.clock.take(generator.integers(len(model.times), size=_TRIALS))
    for g in dict.fromkeys((*model.motions, *model.sensors)):
        y = g(x, steps)
        for angle in np.flatnonzero(model.angles):
            change = g.residual(g(x + 2 * np.pi * np.eye(len(model.state))[angle], steps), y)
            for row in np.flatnonzero((np.abs(change) > _negligible(g, y, steps)).any(axis=0)).tolist():
                name, own = model.state[angle], _name(g, row)
                listing = "" if g.angles[row] else f" If '{own}' is an angle too, add it to `angles`."
                raise FieldError(
                    g.field(row),
                    f"'{name}' wraps at ±π, but a whole turn of it changes '{own}'.{listing} A difference of angles"
                    f" needs wrap(a - {name}). An angle that stays far from ±π need not be in `angles`.",
                )


@np.errstate(all="ignore")
def jump(g: Equation, start: Array, end: Array, steps: Step) -> str:
    """Which formula jumps between some start and its end, in words; empty if none does.

    Each line is cut up, and the piece whose change stands out is cut up again. Only at a jump does the change last.
    """
    line, lines = np.where(np.isin(g.state, g.context.angles), wrap(end - start), end - start), np.arange(len(start))
    negligible = _negligible(g, g(start, steps), steps)
    for _ in range(_CUTS):
        line = line / _PIECES
        x = start + np.arange(_PIECES + 1)[:, None, None] * line
        y = g(x, steps)
        changes = g.residual(y[1:], y[:-1])
        odd = np.nan_to_num(np.abs(changes - np.median(changes, axis=0)) / negligible)
        if odd.max() <= 1:
            return ""
        start = x[odd.max(axis=-1).argmax(axis=0), lines]
    row = int(odd.max(axis=(0, 1)).argmax())
    turn = np.isclose(np.abs(changes[..., row]), 2 * np.pi).any()
    return f"{g.field(row)} jumps" + f" by 2π, as if '{_name(g, row)}' were missing from `angles`" * bool(turn)


def _name(g: Equation, row: int) -> str:
    return (g.names if isinstance(g, Sensor) else g.state)[row]


def _negligible(g: Equation, y: Array, steps: Step) -> Array:
    """By row, a change far below the noise or, where there is none, the spread of the values; and above rounding."""
    y = np.where(np.isfinite(y), y, 0.0)
    noise = np.sqrt(g.noise(steps).diagonal(axis1=-2, axis2=-1))
    return 1e-3 * np.where(noise > 0, noise, y.std(axis=0)) + 1e-10 * np.abs(y).max(axis=0)
