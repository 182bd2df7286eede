"""One run of a saved result: its files and its figures."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import tomli_w

from trackeval.data import Block, Estimates, Tracks, components
from trackeval.errors import InputError, require_among
from trackeval.io import writing
from trackeval.io.columns import UNNAMED_RUN, ColumnKind
from trackeval.io.names import as_given, in_order, listed, loosely
from trackeval.io.rows import find_keys
from trackeval.io.table import DataTable
from trackeval.models.fixes import fixes
from trackeval.models.model import Model
from trackeval.report import page, sets, single_run, text
from trackeval.report.player import player
from trackeval.reproduce import stored
from trackeval.results.record import Record
from trackeval.study.definition import Options, Study
from trackeval.study.failed_run import up_to_failure
from trackeval.study.sample import sample_run
from trackeval.study.scored.inputs import read_sources
from trackeval.trackers.resolve import resolve_all

PAGE = "replay.html"


def replay(record: Record, run: int | str, out: Path, leave: stored.Leave, only: Sequence[str] = ()) -> Path:
    """Writes the run's truth, measurements and estimates, and a page of figures, whose path it returns."""
    if record.unit != "run":
        raise InputError("A result from `classify` has no runs to replay.")
    for label in only:
        require_among(label, record.filters, f"The result has no filter '{label}'.")
    if out.is_file() or (out.is_dir() and any(out.iterdir()) and not (out / PAGE).is_file()):
        raise InputError(f"{out} holds other files, which a replay could overwrite. Give a new folder as --out.")
    labels = list(dict.fromkeys(only or record.filters))
    if record.simulated:
        sections, files, estimates, notices = _simulated(record, str(run), leave, labels)
    else:
        sections, files, estimates, notices = _recorded(record, str(run), labels)
    sections[0] = page.Section(sections[0].title, [*map(page.Notice, notices), *sections[0].parts])
    path = page.write(out, f"{record.name}, run {run}", ", ".join(labels), sections, PAGE)

    for label, rows in zip(labels, estimates, strict=True):
        files[text.file_name(label, files)] = rows
    for name, rows in files.items():
        with writing.writer(out / f"{name}.csv") as write:
            write(rows)
    if record.simulated:
        (out / "scenario.toml").write_text(tomli_w.dumps(stored.scenario_of(record).document()), encoding="utf-8")
    for notice in notices:
        leave.announce(text.plain(notice))
    return path


Replayed = tuple[list[page.Section], dict[str, pa.Table], list[pa.Table], list[str]]


def _simulated(record: Record, name: str, leave: stored.Leave, labels: list[str]) -> Replayed:
    if not name.isdecimal() or (run := int(name)) >= record.runs:
        raise InputError(f"--run {name}: the result has the runs 0 to {record.runs - 1}.")
    scenario, specs = stored.scenario_of(record), stored.filters_of(record, leave, labels)
    study = Study(scenario, resolve_all(scenario, specs), record.runs, record.origin.seed or 0, Options())
    if study.simulator.data_hash() != record.origin.data_hash:
        raise InputError(
            "The seed no longer gives this result's runs. Replay it with the versions that made it: "
            f"{listed([f'{name} {version}' for name, version in record.origin.versions.items()])}."
        )
    block, runs = study.simulator.block(run, 1), np.array([run])
    estimates = {each.label: up_to_failure(each, block) for each in study.filters}
    inputs = {
        "truth": writing.truth_rows(block, record.layout.modes),
        "measurements": writing.measurement_rows(runs, block.times, scenario.model().measured, block.given),
    }
    rows = [writing.estimate_rows(runs, block.times, each) for each in estimates.values()]
    notices = [
        f"{label} failed on this run: {why}" for label, each in estimates.items() for why in each.failures.values()
    ]
    sections, readings = [], {}
    if block.measurements is not None:
        readings = {
            name: (block.times, z) for name, z in zip(scenario.model().measured, block.measurements[0].T, strict=True)
        }
    if not block.targets:
        sections = single_run.sections(
            record.model_copy(update={"sample": sample_run(study, block, estimates)}), readings
        )
    if block.scans is not None:
        sections.insert(0, page.Section("Scan by scan", [_player(record, study.simulator.model, block, estimates)]))
    return sections, inputs, rows, notices


def _player(record: Record, model: Model, block: Block, estimates: dict[str, Estimates | Tracks]) -> page.Player:
    """A detection is drawn where it alone would put a target."""
    assert block.scans is not None
    axes = {name: record.layout.units.get(name, "") for name in record.layout.position()[:2]}
    found = fixes(model.sensors[0], block.scans.z, model.clock.take(block.scans.frames()), model.prior_mean)
    placed = components(found.mean, found.names, tuple(axes)) * (1 if set(axes) <= set(found.names) else np.nan)
    detections = Tracks(len(block.times), block.scans.offsets, placed, state=tuple(axes))
    truth = block.targets or Estimates(block.truth, state=block.state).as_tracks()
    tracks = {label: each if isinstance(each, Tracks) else each.as_tracks() for label, each in estimates.items()}
    return player(block.times, axes, detections, truth, tracks)


def _recorded(record: Record, run: str, labels: list[str]) -> Replayed:
    """The run's rows of each file, scored on their own."""
    truth_file, *files = stored.files_of(record)
    by_label, options = dict(zip(record.filters, files, strict=True)), record.origin.options
    angles = {name: "deg" if period == 360 else "rad" for name, period in record.layout.angles.items()}
    angles |= options.get("angles", {})
    sources = read_sources(
        truth_file, {label: by_label[label] for label in labels}, options.get("columns", {}),
        options.get("truth_columns", {}), record.layout.state, angles,
    )  # fmt: skip
    tables = [sources.truth, *sources.estimates.values()]
    headers = [find_keys(table, record.layout.state).run for table in tables]
    runs = [table.labels(header)[1] for table, header in zip(tables, headers, strict=True) if header]
    names = in_order(runs[0] if headers[0] else {name for each in runs for name in each}) or ["0"]
    if run not in names:
        raise InputError(f"--run {run}: the files have the runs {listed(names)}.")
    truth, *estimates = (_of_run(table, header, run, names) for table, header in zip(tables, headers, strict=True))

    having = {label: rows for label, rows in zip(labels, estimates, strict=True) if len(rows)}
    if not having:
        raise InputError(f"--run {run}: there are no estimates for this run, so there is nothing to draw.")
    again = stored.scored_again(
        record, [truth, *having.values()], list(having), columns={}, truth_columns={}, window="all",
        state=record.layout.state, modes=record.layout.modes, angles=angles,
    )  # fmt: skip
    notices = [f"{label} has no estimates for this run." for label in labels if label not in having]
    if sample := again.record.sample:
        sample.run = as_given([run])[0]
        sections = single_run.sections(record.model_copy(update={"sample": sample}))
    else:
        sections = [page.Section("The run", sets.tracks(again.record, "interval"))]
    return sections, {"truth": _plain(truth)}, [*map(_plain, estimates)], notices


def _of_run(table: DataTable, header: str | None, run: str, names: list[str]) -> DataTable:
    if header is None:
        return table
    codes, own = table.labels(header)
    if header == UNNAMED_RUN and len(own) == len(names):
        run = own[names.index(run)]
    places = [own.index(run)] if run in own else [i for i, name in enumerate(own) if loosely(name) == loosely(run)]
    return table.take(np.flatnonzero(np.isin(codes, places)))


def _plain(table: DataTable) -> pa.Table:
    """With times in seconds, and numbers as numbers."""
    clock, columns = find_keys(table).time, {}
    for name in table.names:
        if name == clock:
            columns["time"] = table.seconds(name)
        elif table.is_numeric(name) and table.describe(name).kind is not ColumnKind.LABEL:
            columns[name] = table.numbers(name)
        else:
            columns[name] = table.text(name)
    return pa.table({name: pa.array(values, from_pandas=True) for name, values in columns.items()})
