"""One run of a saved result: its files and its figures."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import tomli_w

from trackeval.errors import InputError, suggest
from trackeval.io import writing
from trackeval.io.names import in_order, listed
from trackeval.io.table import Table, read_table
from trackeval.report import figures, page, style, text, tracking
from trackeval.report.figures.sample import position
from trackeval.reproduce import stored
from trackeval.results.record import Record, SampleRun

PAGE = "replay.html"


def replay(record: Record, run: int, out: Path, leave: stored.Leave, only: Sequence[str] = ()) -> Path:
    """Writes the run's truth, measurements and estimates, and a page of figures, whose path it returns."""
    if record.kind == "classify":
        raise InputError("A result from `classify` has no runs to replay.")
    for label in only:
        if label not in record.filters:
            raise InputError(f"The result has no filter '{label}'. {suggest(label, record.filters)}")
    if out.is_file() or (out.is_dir() and any(out.iterdir()) and not (out / PAGE).is_file()):
        raise InputError(f"{out} holds other files, which a replay could overwrite. Give a new folder as --out.")
    labels = list(dict.fromkeys(only or record.filters))
    if record.kind == "run":
        sample, files, estimates, notices = _simulated(record, run, leave, labels)
    else:
        sample, files, estimates, notices = _recorded(record, run, labels)

    shown = record.model_copy(update={"sample": sample})
    plots = tracking.one_run(shown, "interval")
    if not any(isinstance(plot, style.Plot) and plot.name == "sample-error" for plot in plots):
        plots.append(
            style.plot("sample-error", f"Run {run}: distance from the truth.", partial(figures.sample_error, shown))
        )
    components = [
        style.plot(
            f"component-{index + 1}", f"{name} against time.", partial(figures.trajectory, shown, components=[name])
        )
        for index, name in enumerate(record.layout.state)
        if (name,) != position(record)
    ]
    sections = [page.Section("The run", [*map(page.Notice, notices), *plots])]
    sections += [page.Section("Each component", [*components])] if components else []
    path = page.write(out, f"{record.name}, run {run}", ", ".join(labels), sections, PAGE)

    for label, rows in zip(labels, estimates, strict=True):
        files[text.file_name(label, files)] = rows
    for name, rows in files.items():
        with writing.writer(out / f"{name}.csv") as write:
            write(rows)
    if record.kind == "run":
        (out / "scenario.toml").write_text(tomli_w.dumps(stored.scenario_of(record).document()), encoding="utf-8")
    for notice in notices:
        leave.announce(text.plain(notice))
    return path


Replayed = tuple[SampleRun, dict[str, pa.Table], list[pa.Table], list[str]]


def _simulated(record: Record, run: int, leave: stored.Leave, labels: list[str]) -> Replayed:
    from trackeval.study import blocks
    from trackeval.study.definition import Options, Study
    from trackeval.study.sample import sample_run
    from trackeval.trackers.resolve import resolve_all

    if not 0 <= run < record.runs:
        raise InputError(f"--run {run}: the result has the runs 0 to {record.runs - 1}.")
    scenario, specs = stored.scenario_of(record), stored.filters_of(record, leave, labels)
    study = Study(scenario, resolve_all(scenario, specs), record.runs, record.origin.seed or 0, Options())
    if study.simulator.data_hash() != record.origin.data_hash:
        raise InputError(
            "The seed no longer gives this result's runs. Replay it with the versions that made it: "
            f"{listed([f'{name} {version}' for name, version in record.origin.versions.items()])}."
        )
    block, runs = study.simulator.draw(run, 1).block(), np.array([run])
    assert block.measurements is not None
    estimates = {each.label: blocks.track(each, block).estimates() for each in study.filters}
    inputs = {
        "truth": writing.truth_rows(block, record.layout.modes),
        "measurements": writing.measurement_rows(runs, block.times, scenario.model().measured, block.measurements),
    }
    rows = [writing.estimate_rows(runs, block.times, each) for each in estimates.values()]
    notices = [f"{label} lost this run: {why}" for label, each in estimates.items() for why in each.failures.values()]
    return sample_run(study, block, estimates), inputs, rows, notices


def _recorded(record: Record, run: int, labels: list[str]) -> Replayed:
    """The run's rows of each file, scored on their own."""
    truth_file, *files = stored.files_of(record)
    columns, by_label = record.origin.options.get("columns", {}), dict(zip(record.filters, files, strict=True))
    tables = [read_table(truth_file, columns | record.origin.options.get("truth_columns", {}))]
    tables += [read_table(by_label[label], columns) for label in labels]
    names = in_order({name for table in tables if table.find("run") for name in table.labels("run")[1]}) or ["0"]
    numbered = all(name.removeprefix("-").isdecimal() for name in names)
    by_number = {int(name) if numbered else index: name for index, name in enumerate(names)}
    if run not in by_number:
        raise InputError(f"--run {run}: the files have the runs {listed(list(by_number))}.")
    truth, *estimates = (_rows_of(table, by_number[run]) for table in tables)

    having = {label: rows for label, rows in zip(labels, estimates, strict=True) if len(rows)}
    if not having:
        raise InputError(f"--run {run}: there are no estimates for this run, so there is nothing to draw.")
    again = stored.scored_again(
        record, [truth, *having.values()], list(having), columns={}, truth_columns={}, window="all",
        state=record.layout.state, modes=record.layout.modes,
    )  # fmt: skip
    assert again.record.sample
    notices = [f"{label} has no estimates for this run." for label in labels if label not in having]
    return again.record.sample.model_copy(update={"run": run}), {"truth": truth}, estimates, notices


def _rows_of(table: Table, run: str) -> pa.Table:
    def column(name: str) -> pa.Array:
        if name == "time":
            return pa.array(table.seconds(name), from_pandas=True)
        return pa.array(table.numbers(name) if table.is_numeric(name) else table.text(name), from_pandas=True)

    kept = table.text("run") == run if table.find("run") else np.ones(len(table), bool)
    return pa.table({name: column(name) for name in table.names}).filter(kept)
