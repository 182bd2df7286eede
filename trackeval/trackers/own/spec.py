"""The keys of a filter file that name the user's own tracker."""

import shlex
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from trackeval.models.document import FieldError, Names, TomlTable, distinct

_KINDS = ("python", "stonesoup", "command")


class OwnSpec(TomlTable):
    python: str | None = None
    """Your own tracker, as `path.py:name` or `module:name`."""
    stonesoup: str | None = None
    """Your own tracker, as a Stone Soup YAML file."""
    command: Annotated[list[str], Field(min_length=1)] | None = None
    """Your own tracker, as a program and its arguments."""
    folder: str | None = None
    """Where paths start and the command runs; by default the filter file's folder."""
    time_limit: Annotated[float, Field(gt=0, le=1e6)] | None = None
    """The seconds allowed for one run: by default 10, plus 0.05 a step. A Python tracker may have it as an
    attribute."""
    arguments: dict[str, Any] = {}
    """Keyword arguments for the Python class or function."""
    # What the tracker's numbers stand for, where that is not the model's order.
    state_names: Names | None = None
    """What the tracker's components stand for, if they are not in the model's order."""
    mode_names: Annotated[tuple[str, ...], AfterValidator(distinct)] | None = None
    """The same, for its mode probabilities."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_shell_text(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(given.get("command"), str):
            raise FieldError("command", 'no shell is used, so give a list: ["./tracker", "{measurements}"]')
        return given

    @model_validator(mode="after")
    def _check_own(self) -> Self:
        kinds = [key for key in _KINDS if getattr(self, key)]
        if len(kinds) > 1:
            raise FieldError(kinds[1], f"give only one of {', '.join(_KINDS)}")
        for key in OwnSpec.model_fields:
            if getattr(self, "family", None) and key not in _KINDS and getattr(self, key):
                raise FieldError(key, "applies only to a tracker of your own")
        if self.arguments and (self.stonesoup or self.command):
            raise FieldError("arguments", "applies only to `python`")
        return self

    @property
    def user_code(self) -> str:
        """What running this filter executes, in words; empty for a built-in one."""
        return self.python or self.stonesoup or shlex.join(self.command or [])

    def located(self, folder: Path) -> Self:
        """With its paths taken from `folder`, where the filter file is."""
        if not self.user_code:
            return self
        return self.model_copy(update={"folder": str((folder / (self.folder or "")).resolve())})
