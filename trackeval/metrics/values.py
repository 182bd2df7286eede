"""The forms that finished measures take. They are what a result stores."""

import math
from collections.abc import Callable, Iterable
from functools import lru_cache
from threading import RLock
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    ValidationInfo,
)
from scipy.special import stdtr, stdtrit

from trackeval.data import Array, short_way

DISTRUSTED = "the interval may be too narrow: "  # starts a note
HEAVY_TAIL = "a few runs are far worse than the rest"
_BUILDING = RLock()
# Runs too rare to have been seen are taken to make a filter's errors at most this many times larger.
REACH = 3.0


def _stow(array: Array, info: SerializationInfo) -> Any:
    """With a dict as context, arrays go into it and the JSON keeps only their keys."""
    if info.context is None:
        return array.tolist()
    key = f"a{len(info.context)}"
    info.context[key] = array
    return key


def _fetch(value: Any, info: ValidationInfo) -> Array:
    array = np.asarray(info.context[value] if info.context is not None and isinstance(value, str) else value)
    if array.dtype == object:
        raise ValueError("not an array")
    return array


Stored = Annotated[Array, PlainValidator(_fetch), PlainSerializer(_stow, when_used="json")]


class Data(BaseModel):
    """Plain data that saves as JSON plus arrays."""

    model_config = ConfigDict(extra="forbid", ser_json_inf_nan="strings", defer_build=True)

    def __new__(cls, /, *arguments: Any, **fields: Any) -> Self:
        if not cls.__pydantic_complete__:
            with _BUILDING:  # older pydantic lets threads meet in a class's deferred build
                cls.model_rebuild()
        return super().__new__(cls)


class Part(Data):
    """Data that is saved under the name of its class, so that a field of `AnyPart` can hold any kind."""

    kinds: ClassVar[dict[str, type["Part"]]] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if Part.kinds.setdefault(cls.__name__, cls).__module__ != cls.__module__:
            raise TypeError(f"Two kinds of Part are called {cls.__name__}.")


def _load_part(saved: Any, info: ValidationInfo) -> Part:
    if isinstance(saved, Part):
        return saved
    if not isinstance(saved, dict) or len(saved) != 1 or (name := next(iter(saved))) not in Part.kinds:
        raise ValueError("not a known kind of data")
    return Part.kinds[name].model_validate(saved[name], context=info.context)


AnyPart = Annotated[Part, PlainValidator(_load_part), PlainSerializer(lambda part: {type(part).__name__: part})]


class Additive(Part):
    """Two of these add up field by field: arrays are summed, lists joined, and dicts added key by key.

    Any other field, such as a first failure, keeps its first value that is not empty.
    """

    def __add__(self, later: Self) -> Self:
        return type(self)(**_added(dict(self), dict(later)))


def _added(first: Any, later: Any) -> Any:
    if isinstance(first, dict):
        return first | {key: _added(first[key], each) if key in first else each for key, each in later.items()}
    return first + later if isinstance(first, np.ndarray | list | Part) and later is not None else first or later


class Layout(Data):
    """What is scored."""

    state: tuple[str, ...]
    modes: tuple[str, ...] = ()
    groups: dict[str, tuple[str, ...]] = {}
    units: dict[str, str] = {}  # by component, where known
    angles: dict[str, float] = {}  # the components whose errors wrap, and their periods: 360 or 2π

    def wrap(self, errors: Array) -> Array:
        """Takes each angle in `errors`, which is (..., component), the short way round. It works in place."""
        for name, period in self.angles.items():
            turns = errors[..., self.state.index(name)]
            with np.errstate(invalid="ignore"):
                turns[...] = short_way(turns, period)
        return errors

    def unit(self, components: Iterable[str]) -> str:
        """Their unit, if they share one."""
        units = {self.units.get(name, "") for name in components}
        return units.pop() if len(units) == 1 else ""

    def position(self) -> tuple[str, ...]:
        """The group of that name, or else the whole state."""
        return next((names for group, names in self.groups.items() if group.lower() == "position"), self.state)


class Measure(Data):
    """One number, and what it would be without each group of runs. NaN: not defined, and `note` says why."""

    value: float = math.nan
    left_out: Stored = Field(default_factory=lambda: np.empty(0))  # (group,); empty gives no interval
    note: str = ""
    trusted: bool = True  # False where the interval is known not to cover; no winner is called from it
    unseen: float = 0.0  # how much worse the value became on extra runs, where those showed a heavy tail
    reach: float = REACH  # less where the tail that was seen is too mild for that
    allowance: float = 0.0  # the bias bound, as files name it: it widens this interval, but no paired difference's
    resolution: float = 0.0  # the least half-width of any interval, a paired difference's included
    serial: bool = False  # the groups are consecutive blocks of one recording, so neighbours may be alike
    shared: "Measure | None" = None  # where estimates are missing: the same, on the rows that all filters have

    def remark(self, note: str) -> None:
        self.note = f"{self.note}; {note}" if self.note else note

    def distrust(self, reason: str) -> None:
        if self.trusted and len(self.left_out):
            self.trusted = False
            self.remark(DISTRUSTED + reason)

    def trust_again(self) -> None:
        self.trusted = True
        self.note = "; ".join(note for note in self.note.split("; ") if not note.startswith(DISTRUSTED))

    def error(self) -> float:
        """The standard error."""
        least = self.resolution and self.resolution / student(len(self.left_out))
        widening = _widening(self.left_out) if self.serial else 1
        return float(np.maximum(standard_error(self.left_out) * widening, least))

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        half = float(student(len(self.left_out), level) * self.error() + self.allowance)
        return self.value - half, self.value + half

    def p(self, against: float = 0.0) -> float:
        """Student's two-sided test that the true value is `against`."""
        if (error := self.error()) == 0:
            return float(self.value == against)
        return float(2 * stdtr(len(self.left_out) - 1, -abs(self.value - against) / error))


class Curve(Data):
    """A measure against step number or another variable, with its 95% band."""

    x: Stored
    value: Stored
    low: Stored
    high: Stored
    # (group, stretch of points): how the value moves without each group of runs. It pairs two filters' curves.
    shifts: Stored | None = None


def jackknife(finish: Callable[..., Array], *totals: Array) -> tuple[Array, Array]:
    """`finish` of the summed totals, and of the sums without each group. Totals are (group, ...)."""
    whole = [total.sum(axis=0) for total in totals]
    with np.errstate(divide="ignore", invalid="ignore"):
        return finish(*whole), finish(*(all_ - each for all_, each in zip(whole, totals, strict=True)))


def measured(value: Array | float, left_out: Array, undefined: str = "") -> Measure:
    """With the reason for a missing value or a missing interval."""
    if math.isnan(value := float(value)):
        return Measure(note=undefined)
    if math.isinf(value):
        return Measure(value=value, note="no interval: the value is infinite")
    if len(left_out) < 2 or not np.isfinite(left_out).all():
        return Measure(value=value, note="no interval: too few runs")
    return Measure(value=value, left_out=left_out)


def standard_error(left_out: Array) -> Array:
    """The jackknife standard error, from values without each group on the first axis."""
    groups = len(left_out)
    if groups < 2:
        return np.full(left_out.shape[1:], np.nan)
    with np.errstate(invalid="ignore", over="ignore"):
        return np.sqrt((groups - 1) * (left_out - left_out[0]).var(axis=0))  # exactly 0 if all are equal


def _widening(blocks: Array) -> float:
    """Of a standard error, if the blocks are an autoregression of the first order."""
    centred = blocks - blocks.mean() if len(blocks) else blocks
    if not centred @ centred > 0:
        return 1.0
    seen = centred[1:] @ centred[:-1] / (centred @ centred)
    correlation = np.clip(seen + (1 + 3 * seen) / len(blocks), 0, 0.9)  # few blocks show too little of it
    return math.sqrt((1 + correlation) / (1 - correlation))


def student(groups: int | Array, level: float = 0.95) -> Any:
    """The standard errors in half an interval."""
    if np.ndim(groups):
        return np.array([_student(each, level) for each in range(np.max(groups, initial=0) + 1)])[groups]
    return _student(int(groups), level)


@lru_cache(maxsize=1024)
def _student(groups: int, level: float) -> float:
    return stdtrit(max(groups - 1, 1), (1 + level) / 2)


def half_width(left_out: Array, level: float = 0.95) -> Array:
    """Half the width of Student's interval."""
    return student(len(left_out), level) * standard_error(left_out)
