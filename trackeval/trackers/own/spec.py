"""The keys of a filter file that name the user's own tracker."""

from pathlib import Path
from typing import Self

from trackeval.models.document import Positive, Table


class OwnSpec(Table):
    python: str | None = None  # path.py:name or module:name
    stonesoup: str | None = None  # a YAML file
    command: list[str] | None = None
    time_limit: Positive | None = None

    @property
    def user_code(self) -> str:
        """What running this filter executes, in words; empty for a built-in one."""
        return self.python or self.stonesoup or " ".join(self.command or [])

    def located(self, folder: Path) -> Self:
        """With its paths taken from `folder`, where the filter file is."""
        return self
