"""A run folder opens as the old run or the new one, whatever happens while it is written."""

import errno
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count

import pytest

from neurosym.core.errors import InputError
from neurosym.core.files import write_text
from neurosym.core.run import MODEL, RunFolder, check_destination, write_run

OLD, NEW = ("theory.lp", "facts.lp", "repair.safetensors"), ("theory.lp", "facts.lp", "report.html")


def write(folder, mark, names):
    write_run(folder, {"mark": mark}, {name: partial(write_text, text=mark) for name in names})


def names_in(folder):
    return sorted(file.name for file in folder.iterdir())


def opened(folder):
    """The run's mark, once all its files are seen to be its own."""
    summary = RunFolder.open(folder).summary
    shown = {file.name for file in folder.iterdir() if file.name[0] != "."} - {"mine.txt"}
    assert shown == set(summary["files"])
    assert {(folder / name).read_text() for name in shown - {"audit.json"}} == {summary["mark"]}
    return summary["mark"]


def write_until(step, folder):
    """Write in a child process that dies at one of its steps on the disk. True if it survived."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    steps, status = count(), 1
    sys.addaudithook(
        lambda event, _: event.startswith(("open", "os.")) and next(steps) == step and os._exit(9)
    )
    try:
        write(folder, "new", NEW)
        status = 0
    finally:
        os._exit(status)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_kill_at_any_step_leaves_one_whole_run(tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    marks = []
    for step in range(200):
        write(tmp_path, "old", OLD)
        assert names_in(tmp_path) == sorted([*OLD, "audit.json", "mine.txt"])
        finished = write_until(step, tmp_path)
        check_destination(tmp_path)
        marks.append(opened(tmp_path))
        if finished:
            break
    assert finished and marks == sorted(marks, reverse=True)
    assert marks.count("old") > 5 and marks.count("new") > 5
    assert (tmp_path / "mine.txt").read_text() == "mine"


def test_a_full_disk_leaves_the_old_run(tmp_path):
    def full(path):
        path.write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    write(tmp_path, "old", OLD)
    with pytest.raises(OSError, match=r"No space left.* is as it was"):
        write_run(tmp_path, {}, {"theory.lp": full})
    assert opened(tmp_path) == "old" and len(names_in(tmp_path)) == 4


def test_writers_of_one_folder_take_turns(tmp_path):
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda at: write(tmp_path, str(at), (OLD, NEW)[at % 2]), range(24)))
    assert opened(tmp_path).isdigit()


@pytest.mark.parametrize("name", ["report.html", "audit.json", "theory.lp"])
@pytest.mark.parametrize("text", ["mine", '{"files": ["theory.lp", "audit.json"]}'])
def test_a_users_file_is_never_overwritten(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"has '{name}', not from a run"):
        write(tmp_path, "new", NEW)
    assert names_in(tmp_path) == [name] and (tmp_path / name).read_text() == text


def test_a_file_in_the_way_is_found_before_any_work(tmp_path):
    (tmp_path / "file").touch()
    for out in tmp_path / "file", tmp_path / "file" / "run":
        with pytest.raises(InputError, match="is a file"):
            check_destination(out)


def test_a_model_kept_by_the_old_run_stays(tmp_path):
    write(tmp_path, "old", [*OLD, MODEL])
    write(tmp_path, "new", NEW)
    assert RunFolder.open(tmp_path).file(MODEL).read_text() == "old"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "is damaged"),
        ('{"format": "neurosym.run"}', "is damaged"),
        ("[]", "not a neurosym run file"),
        ('{"format": "neurosym.run", "version": 99}', "Upgrade neurosym"),
    ],
)
def test_a_summary_that_cannot_be_read_names_the_cause(tmp_path, text, message):
    (tmp_path / "audit.json").write_text(text)
    with pytest.raises(InputError, match=message):
        RunFolder.open(tmp_path)
