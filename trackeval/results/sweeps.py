"""A finished sweep: a result for each scenario at each point of a grid of parameters; and its folder."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import Field, ValidationError

from trackeval.errors import InputError
from trackeval.io.result_tables import Columns, write_csv
from trackeval.metrics.values import Data
from trackeval.results import focus, folders, store, tables
from trackeval.results.differences import remembering
from trackeval.results.record import FORMAT, Origin, Record
from trackeval.words import path_safe

Side = Literal["both", "truth", "filters"]


class Varied(Data):
    path: str
    values: list[float] = Field(min_length=1)
    of: Side = "both"
    unmoved: list[str] = []  # the filters that it does not reach, though it is theirs


class SweepDesign(Data):
    """What was asked for."""

    scenarios: dict[str, Origin] = Field(min_length=1)  # by name: the scenario and its filters, before any change
    varied: list[Varied] = []

    def points(self) -> list[tuple[str, tuple[float, ...]]]:
        """Each scenario at each set of values. The last parameter changes fastest."""
        return list(product(self.scenarios, product(*(each.values for each in self.varied))))

    def name(self, place: int) -> str:
        """A parameter's path, and its side where only that tells it from another."""
        own = self.varied[place]
        return own.path + f" ({own.of})" * (sum(each.path == own.path for each in self.varied) > 1)

    def folder(self, scenario: str, at: tuple[float, ...]) -> str:
        parts = [f"{list(self.scenarios).index(scenario) + 1}-{path_safe(scenario)[:60]}"] * (len(self.scenarios) > 1)
        return "/".join(parts + ["at-" + "_".join(f"{value:.12g}" for value in at)] * bool(at))


class Case(NamedTuple):
    scenario: str
    at: tuple[float, ...]
    record: Record


@dataclass(frozen=True)
class Swept:
    design: SweepDesign
    records: list[Record]  # in the order of the design's points

    @property
    def cases(self) -> list[Case]:
        return [Case(*point, record) for point, record in zip(self.design.points(), self.records, strict=True)]

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(label for record in self.records for label in record.filters))

    @property
    def proposed(self) -> str | None:
        return next(filter(None, (record.proposed for record in self.records)), None)

    def focused(self, proposed: str | None, metrics: focus.Names, filters: focus.Labels) -> "Swept":
        return replace(self, records=focus.together(self.records, proposed, metrics, filters))

    def table(self, of_one: Callable[[Record], Columns]) -> Columns:
        """Each result's table, after the columns that say which it is."""
        whole: Columns = {}
        for case in self.cases:
            which: dict[str, object] = {"scenario": case.scenario} if len(self.design.scenarios) > 1 else {}
            for place, value in enumerate(case.at):
                number = f"_{place + 1}" * bool(place)
                which |= {f"parameter{number}": self.design.name(place), f"at{number}": value}
            own = of_one(case.record)
            for name, column in ({name: [value] * len(own["filter"]) for name, value in which.items()} | own).items():
                whole.setdefault(name, []).extend(column)
        return whole


TABLES = {"sweep.csv": tables.summary, "differences.csv": tables.differences, "verdicts.csv": tables.verdicts}


@remembering()
def save(swept: Swept, folder: str | Path, shown: Swept, extra: Callable[[Path], object]) -> None:
    """Replaces the folder's sweep, all or nothing. `extra` adds the report, which is on `shown`."""
    with folders.replacing(Path(folder)) as staging:
        extra(staging)
        for name, table in TABLES.items():
            write_csv(swept.table(table), staging / name)
        if shown.proposed:
            write_csv(shown.table(tables.gains), staging / "gains.csv")
        for case in swept.cases:
            store.save(case.record, staging / swept.design.folder(case.scenario, case.at))
        index = {"format": FORMAT, "kind": "sweep", "design": json.loads(swept.design.model_dump_json())}
        index["files"] = folders.files_in(staging)
        (staging / folders.INDEX).write_text(json.dumps(index, indent=1) + "\n", encoding="utf-8")


def load(folder: Path) -> Swept | None:
    """None where the folder holds no sweep that lists its results. `store.load` then says what it holds."""
    try:
        index = json.loads(folders.current(folder, folders.INDEX).read_bytes())
        design = SweepDesign.model_validate(index["design"])
    except ValidationError as error:
        raise InputError(f"{folder}: the sweep is damaged ({error.errors()[0]['msg']}). Make it again.") from None
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None
    folders.settle(folder)
    return Swept(design, [store.load(folder / design.folder(*point)) for point in design.points()])
