"""Reading and validating the TOML documents that describe scenarios and filters."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from trackeval import limits
from trackeval.errors import InputError, suggest


class FieldError(ValueError):
    """A fault in a field, named from the table being checked."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


class Table(BaseModel):
    """A TOML table with a fixed set of keys."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise FieldError(str(key), f"unknown key. {suggest(str(key), cls.model_fields)}")
        return given

    @classmethod
    def checked(cls, document: Any, source: object) -> Self:
        """Validates, and turns the first fault into a message that names the source and the field."""
        try:
            return cls.model_validate(document)
        except ValidationError as error:
            fault = error.errors()[0]
        cause = fault.get("ctx", {}).get("error")
        place = [*fault["loc"], *([cause.field] if isinstance(cause, FieldError) else [])]
        field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place).lstrip(".")
        message = "is missing" if fault["type"] == "missing" else str(cause or fault["msg"])
        raise InputError(": ".join(part for part in (str(source), field, message) if part))

    def document(self) -> dict[str, Any]:
        """The keys that were given, as plain data."""
        return self.model_dump(mode="json", exclude_unset=True, exclude_none=True)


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
        by_key = isinstance(value, dict) and isinstance(merged.get(key), dict) and not {"model", "H"} & value.keys()
        merged[key] = overlaid(merged[key], value) if by_key else value
    return merged


def _rectangular(rows: list[list[float]]) -> list[list[float]]:
    if len({len(row) for row in rows}) != 1:
        raise ValueError("needs rows of equal length")
    return rows


def _covariance(rows: list[list[float]]) -> list[list[float]]:
    matrix = np.array(rows)
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"a covariance is square, but this is {matrix.shape[0]} x {matrix.shape[1]}")
    # Judged as correlations, so that small units are not excused by large ones.
    spread = np.sqrt(np.abs(np.diag(matrix)))
    spread[spread == 0] = 1e-100
    scaled = matrix / np.outer(spread, spread)
    if not np.allclose(scaled, scaled.T, rtol=0, atol=1e-9):
        raise ValueError("a covariance must be symmetric")
    if np.linalg.eigvalsh(scaled)[0] < -1e-9:
        raise ValueError("a covariance must be positive semi-definite, but this has a negative eigenvalue")
    return rows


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
            raise ValueError("a name cannot be empty")
        if folded.count(key) > 1:
            raise ValueError(f"the name '{name}' is used twice")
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
Probabilities = Annotated[list[float], AfterValidator(_probabilities)]
Names = Annotated[tuple[str, ...], Field(min_length=1), AfterValidator(_column_names)]
# Degrees of freedom of Student's t; above 2, so that the noise keeps its stated covariance.
Tails = Annotated[float, Field(gt=2)]
