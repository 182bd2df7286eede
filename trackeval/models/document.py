"""Reading and validating the TOML documents that describe scenarios and filters."""

import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    WrapValidator,
    model_validator,
)

from trackeval import limits
from trackeval.data import Array
from trackeval.errors import InputError, suggest


class FieldError(ValueError):
    """A fault in a field, named from the table being checked."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field

    @staticmethod
    @contextmanager
    def within(table: str) -> Iterator[None]:
        """Names the fields of the faults in its block from further out."""
        try:
            yield
        except FieldError as error:
            inner = error.field if error.field.startswith(table) else f"{table}.{error.field}".strip(".")
            raise FieldError(inner, str(error)) from None


class TomlTable(BaseModel):
    """A TOML table with a fixed set of keys."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise FieldError(str(key), cls.why_unknown(str(key)))
        return given

    @classmethod
    def why_unknown(cls, key: str) -> str:
        return f"unknown key. {suggest(key, cls.model_fields)}"

    @classmethod
    def checked(cls, document: Any, source: object) -> Self:
        """Validates, and turns the first fault into a message that names the source and the field."""
        try:
            return cls.model_validate(document)
        except ValidationError as error:
            fault = error.errors()[0]
        cause = fault.get("ctx", {}).get("error")
        place = [*fault["loc"], *([cause.field] if isinstance(cause, FieldError) and cause.field else [])]
        field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place).lstrip(".")
        message = "is missing" if fault["type"] == "missing" else str(cause or fault["msg"])
        raise InputError(": ".join(part for part in (str(source), field, message) if part))

    def document(self) -> dict[str, Any]:
        """The keys that were given, as plain data but for a model's Python functions, which are kept."""
        return plain(self.model_dump(exclude_unset=True, exclude_none=True))


class Kind(TomlTable):
    """A table of one of several kinds, each with keys of its own: a motion, a sensor, a filter family.

    `class Singer(MotionTable, kind="singer")` registers one. Validating the base gives the kind that `chosen` names.
    """

    key: ClassVar[str]  # which names the kind
    kinds: ClassVar[dict[str, Any]]

    def __init_subclass__(cls, kind: str = "", **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if kind:
            cls.kinds[kind] = cls

    @classmethod
    def chosen(cls, given: dict[str, Any]) -> Any:
        return given.get(cls.key)

    @model_validator(mode="wrap")
    @classmethod
    def _as_its_kind(cls, given: Any, validate: Callable[[Any], Self]) -> Self:
        if not isinstance(given, dict) or cls in cls.kinds.values() or (name := cls.chosen(given)) is None:
            return validate(given)
        if (name := str(name).strip().lower()) not in cls.kinds:
            raise FieldError(cls.key, f"unknown {cls.key} '{name}'. {suggest(name, cls.kinds)}")
        return cls.kinds[name].model_validate(given | {cls.key: name} if cls.key in given else given)

    @classmethod
    def why_unknown(cls, key: str) -> str:
        if owners := [f"'{name}'" for name, kind in cls.kinds.items() if key in kind.model_fields]:
            return f"does not apply here: it applies only to the {cls.key} {' or '.join(owners)}"
        return super().why_unknown(key)


def plain(value: Any, of_function: Callable[[Any], Any] = lambda function: function) -> Any:
    if isinstance(value, dict):
        return {key: plain(each, of_function) for key, each in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(each, of_function) for each in value]
    return of_function(value) if callable(value) else value.item() if isinstance(value, np.generic) else value


def storable(document: dict[str, Any]) -> dict[str, Any]:
    """With only the name of each Python function."""
    return plain(document, lambda function: {"python": getattr(function, "__name__", type(function).__name__)})


def read_toml(path: Path) -> dict[str, Any]:
    try:
        limits.refuse_above(limits.DESCRIPTION_BYTES, path.stat().st_size, f"{path}: size in bytes")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8, as TOML requires.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None


# Keys that say the same thing in two ways: giving one withdraws the other.
_RIVALS = ({"sensor", "sensors"}, {"covariance", "variances"}, {"R", "sigma"})


def overlaid(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Tables change key by key, unless they name a `model` anew. Anything else is replaced whole."""
    withdrawn = {key for rivals in _RIVALS if rivals & changes.keys() for key in rivals} - changes.keys()
    merged = {key: value for key, value in base.items() if key not in withdrawn}
    for key, value in changes.items():
        by_key = (
            isinstance(value, dict) and isinstance(merged.get(key), dict) and not {"model", "H", "h"} & value.keys()
        )
        merged[key] = overlaid(merged[key], value) if by_key else value
    return merged


def _rectangular(rows: list[list[Any]]) -> list[list[Any]]:
    if len({len(row) for row in rows}) != 1:
        raise ValueError("needs rows of equal length")
    return rows


def covariance_fault(matrices: Array) -> str:
    """Why not all of them are covariances; empty if they are."""
    if not np.isfinite(matrices).all():
        return "a covariance must be finite"
    # Judged as correlations, so that small units are not excused by large ones.
    spread = np.sqrt(np.abs(np.diagonal(matrices, axis1=-2, axis2=-1)))
    spread[spread == 0] = 1e-100
    scaled = matrices / (spread[..., None] * spread[..., None, :])
    if not np.allclose(scaled, scaled.mT, rtol=0, atol=1e-9):
        return "a covariance must be symmetric"
    if np.linalg.eigvalsh(scaled).min() < -1e-9:
        return "a covariance must be positive semi-definite, but this has a negative eigenvalue"
    return ""


def _covariance(rows: list[list[Any]]) -> list[list[Any]]:
    """One with formulas in it is judged once they have values."""
    matrix = np.array(rows)
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"a covariance is square, but this is {matrix.shape[0]} x {matrix.shape[1]}")
    if matrix.dtype == float and (fault := covariance_fault(matrix)):
        raise ValueError(fault)
    return rows


def _number_or_formula(given: Any, as_number: Callable[[Any], float]) -> float | str:
    try:
        return as_number(given)
    except ValidationError:
        if isinstance(given, str):
            return given
        raise


def require_one(table: TomlTable, *keys: str) -> None:
    given = [key for key in keys if getattr(table, key) is not None]
    if len(given) > 1:
        raise FieldError(given[1], f"give only one of {', '.join(keys)}")
    if not given:
        raise FieldError(keys[0], "is missing" + (f": give one of {', '.join(keys)}" if keys[1:] else ""))


def _probabilities(row: list[float]) -> list[float]:
    if min(row, default=0) < 0:
        raise ValueError("a probability cannot be negative")
    if abs(sum(row) - 1) > 1e-6:
        raise ValueError(f"the probabilities must sum to 1, but sum to {sum(row):.7g}")
    return row


def distinct(names: Sequence[str]) -> Sequence[str]:
    """Data files match columns in any letter case, so names must differ by more than that."""
    folded = [name.strip().casefold() for name in names]
    for name, key in zip(names, folded, strict=True):
        if not key:
            raise FieldError("", "a name cannot be empty")
        if folded.count(key) > 1:
            raise FieldError("", f"the name '{name}' is used twice")
    return names


def _column_names(names: Sequence[str]) -> Sequence[str]:
    for name in names:
        if name.strip().casefold() in ("run", "step", "time", "mode"):
            raise ValueError(f"'{name}' is a column of every data file: choose another name")
    return distinct(names)


def require_shape(field: str, value: Any, *shape: int) -> None:
    if value is not None and np.shape(value) != shape:
        wanted, found = (" x ".join(map(str, each)) for each in (shape, np.shape(value)))
        raise FieldError(field, f"has the wrong shape: expected {wanted}, found {found}")


def require_known(field: str, names: Sequence[str], known: Sequence[str], what: str) -> None:
    for name in names:
        if name not in known:
            raise FieldError(field, f"'{name}' is not {what}. {suggest(name, known)}")


AnyCase = BeforeValidator(lambda given: given.strip().lower() if isinstance(given, str) else given)
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Matrix = Annotated[list[list[float]], AfterValidator(_rectangular)]
Covariance = Annotated[Matrix, AfterValidator(_covariance)]
_OR_FORMULA = WrapValidator(_number_or_formula), PlainSerializer(lambda entry: entry, return_type=Any)
Entry = Annotated[float, *_OR_FORMULA]  # a number, or a formula of k, t, dt and the constants
PositiveEntry = Annotated[Positive, *_OR_FORMULA]
Noise = Annotated[list[list[Entry]], AfterValidator(_rectangular), AfterValidator(_covariance)]
OneOrMore = BeforeValidator(lambda given: [given] if isinstance(given, int | float | str) else given)
Probabilities = Annotated[list[float], AfterValidator(_probabilities)]
Names = Annotated[tuple[str, ...], Field(min_length=1), AfterValidator(_column_names)]
# Degrees of freedom of Student's t; above 2, so that the noise keeps its stated covariance.
Tails = Annotated[float, Field(gt=2)]
