import errno
import json
import os
from itertools import count
from pathlib import Path

import pandas as pd
import pytest
from gaussian_errors import credible, scored

from trackeval import InputError, load_result
from trackeval.results import store


@pytest.fixture(scope="module")
def old():
    return scored({"a": credible(9), "b": credible(9, seed=1)})


@pytest.fixture(scope="module")
def new():
    return scored({"=cmd()": credible(7, seed=2)})


def with_figure(name):
    def write(staging):
        (staging / "figures").mkdir()
        (staging / "figures" / name).write_text(name)

    return write


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_saved_result_opens_unchanged_and_its_tables_are_the_files(old, tmp_path):
    old.save(tmp_path / "deep" / "out")
    folder = tmp_path / "deep" / "out"
    assert load_result(folder).record.model_dump_json() == old.record.model_dump_json()
    for name, columns in (
        ("summary", "filter,metric,value,low,high,note"),
        ("differences", "filter,against,metric,value,low,high,p"),
        ("steps", "filter,step,metric,value,low,high"),
    ):
        table = pd.read_csv(folder / f"{name}.csv")
        assert ",".join(table) == columns
        assert list(table.value) == pytest.approx(list(getattr(old, name).value), rel=1e-12, nan_ok=True)


def test_a_label_is_not_a_formula_and_one_filter_has_no_differences(new, tmp_path):
    new.save(tmp_path)
    assert not pd.read_csv(tmp_path / "summary.csv")["filter"].str.startswith("=").any()
    assert pd.read_csv(tmp_path / "differences.csv").empty
    assert list(load_result(tmp_path).record.filters) == ["=cmd()"]


def test_saving_again_drops_stale_files_and_keeps_the_users(old, new, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("figures").mkdir()
    for name in ("paper.tex", "figures/mine.pdf", "summary.csv", "result.json"):
        Path(name).write_text("mine")
    store.save(old.record, ".", with_figure("old.pdf"))
    store.save(new.record, ".", with_figure("new.pdf"))
    mine = {name for name, content in contents(tmp_path).items() if content == b"mine"}
    assert mine == {"paper.tex", "figures/mine.pdf", "summary.csv.orig", "result.json.orig"}
    assert sorted(path.name for path in Path("figures").iterdir()) == ["mine.pdf", "new.pdf"]
    assert not list(tmp_path.glob(".*"))


def test_a_listed_file_outside_the_folder_is_not_deleted(old, new, tmp_path):
    folder, outside = tmp_path / "out", tmp_path / "thesis.tex"
    old.save(folder)
    outside.write_text("mine")
    (folder / "link").symlink_to(tmp_path)
    content = json.loads((folder / "result.json").read_text())
    content["files"] += ["../thesis.tex", str(outside), "link/thesis.tex"]
    (folder / "result.json").write_text(json.dumps(content))
    new.save(folder)
    assert outside.read_text() == "mine"


def test_a_full_disk_leaves_the_old_result(old, new, tmp_path):
    def full(staging):
        with_figure("half.pdf")(staging)
        raise OSError(errno.ENOSPC, "No space left on device")

    old.save(tmp_path)
    before = contents(tmp_path)
    for folder in (tmp_path, tmp_path / "fresh"):
        with pytest.raises(OSError):
            store.save(new.record, folder, full)
    assert contents(tmp_path) == before and not (tmp_path / "fresh").exists()


def save_and_die(record, folder, renames):
    """In a child process that ends, with no cleaning up, at the given rename. True if it got through."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    calls, rename = count(), os.replace
    os.rename = os.replace = lambda *paths: os._exit(9) if next(calls) == renames else rename(*paths)
    try:
        store.save(record, folder, with_figure("new.pdf"))
    finally:
        os._exit(0)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_kill_at_any_moment_leaves_the_old_result_or_the_new(old, new, tmp_path):
    store.save(old.record, tmp_path / "clean", with_figure("old.pdf"))
    clean, seen = contents(tmp_path / "clean"), []
    folder = tmp_path / "out"
    store.save(old.record, folder, with_figure("old.pdf"))
    while not save_and_die(new.record, folder, len(seen)):
        seen.append(load_result(folder).record.model_dump_json())
        store.save(old.record, folder, with_figure("old.pdf"))
        assert contents(folder) == clean
    assert set(seen) == {old.record.model_dump_json(), new.record.model_dump_json()}


def edited(**changes):
    return lambda path: path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("result.json", edited(format=99, novelty=1), "format 99.*newer trackeval"),
        ("result.json", edited(kind="sweep"), "at-\\* folders"),
        ("result.json", edited(runs="many"), "damaged.*field runs"),
        ("result.json", lambda path: path.write_bytes(path.read_bytes()[:99]), "damaged.*not valid JSON"),
        ("result.json", lambda path: path.write_text("[]"), "not a trackeval result"),
        ("result.json", Path.unlink, "no result.json"),
        ("arrays.npz", lambda path: path.write_bytes(path.read_bytes()[:99]), "damaged.*arrays.npz"),
        ("arrays.npz", Path.unlink, "arrays.npz is missing"),
    ],
)
def test_a_folder_that_cannot_be_read_gets_one_clear_message(new, tmp_path, name, damage, message):
    new.save(tmp_path)
    damage(tmp_path / name)
    with pytest.raises(InputError, match=message):
        load_result(tmp_path)


def test_a_file_is_not_an_output_folder(new, tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(InputError, match="not a folder"):
        new.save(tmp_path / "file" / "out")
