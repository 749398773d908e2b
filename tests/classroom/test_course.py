"""Hand-outs, and who keeps which when the roster changes."""

import json
import shutil
import threading

import nbformat
import numpy as np
import pytest
from hypothesis import given, strategies as st

import mask_kernels as mk
from mask_kernels.classroom import _course
from mask_kernels.classroom._course import load, make_hand_outs, plans_of
from mask_kernels.classroom._identity import found_again
from mask_kernels.classroom._roster import Student


def test_hand_outs_differ_and_hold_no_secret(make, tmp_path):
    everyone = make("Ada", "Bob")
    assert everyone["Ada"].answers != everyone["Bob"].answers
    for each in everyone.values():
        folder, key = tmp_path / "c" / "hand-outs" / each.folder, each.answers["2"]["key"]
        content = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
        for secret in (key.encode(), bytes.fromhex(key), each.seed.encode(), b"BEGIN SOLUTION"):
            assert secret not in content
        traces = mk.open_traces(folder / "challenges" / "lab-2.zarr")
        assert ([*traces.metadata], traces.provenance["evidence"]) == (["plaintexts"], "simulated")
        assert mk.cpa(traces, steps=1).key.hex() == key


def test_a_later_roster_changes_no_secret_and_a_lost_hand_out_comes_back(make, tmp_path):
    before = make("Ada", "Bob")
    store = tmp_path / "c" / "hand-outs" / "ada" / "challenges" / "lab-2.zarr"
    samples = np.asarray(mk.open_traces(store).samples)
    shutil.rmtree(store.parents[1])
    after = make("Eve", "Ada")
    assert after == before | {"Eve": after["Eve"]}
    assert (np.asarray(mk.open_traces(store).samples) == samples).all()


def test_row_numbers_as_ids_do_not_pass_a_secret_on(make):
    before = make(["Ada Test", 1], ["Bob Test", 2])
    after = make(["Abe Test", 1], ["Ada Test", 2], ["Bob Test", 3])
    for name, each in before.items():
        assert (after[name].folder, after[name].answers) == (each.folder, each.answers)
    assert after["Abe Test"].seed not in {each.seed for each in before.values()}


NAMES = st.lists(
    st.sampled_from(["Ann Lee", "Ann Li", "Bob Roe", "Rob Roe", "Student 1", "Student 2", "李明"]),
    min_size=1,
    unique=True,
)


@given(NAMES, NAMES, st.booleans(), st.sampled_from([1, 1001, 20260001]))
def test_no_edit_of_a_numbered_list_gives_anyone_anothers_place(then, now, has_emails, first):
    def numbered(names):
        return [Student(n, str(k), f"{n}@x" * has_emails) for k, n in enumerate(names, first)]

    try:
        places = found_again(numbered(now), numbered(then))
    except ValueError as refusal:
        assert not has_emails and "--renamed" in str(refusal)
    else:
        assert places == {k: then.index(name) for k, name in enumerate(now) if name in then}


def students(text):
    return [Student(*f"{row},,".split(",")[:3]) for row in text.split(";")]


@pytest.mark.parametrize(
    ("then", "now", "places"),
    [
        ("Ada", "Bob,1;Ada,2", {1: 0}),
        ("Ada,1007", "Ada,01007.0,a@x", {0: 0}),
        (",,a@x", "Ada,5,A@x", {0: 0}),
        ("Ada Lee,1,a@x", "Ada Roe,2,a@x", {0: 0}),
        ("Ada Lee,1,a@x", "Lee Ada,1,new@x", {0: 0}),
        ("Zoe Lee,1", "Zoë Mary Lee,1", {0: 0}),
        ("Ada Lee,s4711;Bob,s12", "Ada Roe,s4711", {0: 0}),
        ("Ada Lee,4711;Bob,9012", "Ada Roe,4711", {0: 0}),
        ("Ann Lee,1;Ann Lee,2", "Ann Lee,2;Ann Lee,1;Ann Lee,3", {0: 1, 1: 0}),
        ("Ann Lee,4711", "Ann Lee,9012", {}),
        ("Ann Lee,1,a@x;Ann Lee,2,b@x", "Ann Lee,1,b@x", {0: 1}),
    ],
)
def test_a_student_is_found_again(then, now, places):
    assert found_again(students(now), students(then)) == places


@pytest.mark.parametrize(
    ("then", "now", "message"),
    [
        ("Ada", "Ada,1;Ada,2", "several students called Ada"),
        ("Ann,1;Ann,2;Bob,3", "Abe,1;Ann,2;Ann,3;Bob,4", "several students called Ann"),
        ("Ann,1;Ann,2", "Abe,1;Ann,2;Ann,3", "--renamed|several"),
        ("Ada Lee,1", "Ada Roe,1", "was that of Ada Lee"),
    ],
)
def test_a_doubt_about_who_is_who_is_refused(then, now, message):
    with pytest.raises(ValueError, match=message):
        found_again(students(now), students(then))


def test_a_new_name_keeps_its_secret_when_the_instructor_says_so(make, maskbook, tmp_path):
    before = make(["Ada Lee", 1])["Ada Lee"]
    (tmp_path / "roster.csv").write_text("name,id\nAda Roe,1\n")
    command = ("course", "make", tmp_path / "roster.csv", tmp_path / "c", "--lab", 2)
    assert "add --renamed" in maskbook(*command).output
    assert "of whom 0 new" in maskbook(*command, "--renamed").output
    assert load(tmp_path / "c")[0].seed == before.seed


def test_two_runs_at_once_keep_both_labs(tmp_path, monkeypatch):
    """The second starts when the first has read the secrets, and gets every chance to overtake."""
    ada, add = [Student("Ada", "", "")], _course._add_challenge
    second = threading.Thread(target=make_hand_outs, args=[ada, tmp_path, plans_of(None, [3])])

    def interleaved(*arguments):
        if threading.current_thread() is not second:
            second.start()
            second.join(1)
        add(*arguments)

    monkeypatch.setattr(_course, "_add_challenge", interleaved)
    make_hand_outs(ada, tmp_path, plans_of(None, [2]))
    second.join()
    assert sorted(load(tmp_path)[0].answers) == ["2", "3"]


def test_work_in_a_hand_out_is_never_replaced(make, tmp_path):
    make("Ada")
    path = tmp_path / "c" / "hand-outs" / "ada" / "lab-2-randomness.ipynb"
    notebook = nbformat.read(path, 4)
    assert "From the hand-out `ada`" in notebook.cells[0].source
    notebook.cells[-1].source += "My notes"
    nbformat.write(notebook, path)
    make("Ada")
    assert "My notes" in path.read_text("utf-8")


def test_a_name_steers_no_path_and_stays_text(make, submit, mark, tmp_path, functions_pass):
    names = ["../../up", "/up", "..", "NUL", "=1+1", "@SUM(A1)", "-2", '李 "x"; =3']
    everyone = make(*names)
    folders = {each.folder for each in everyone.values()}
    assert folders == {"up", "up-2", "student", "student-nul", "1-1", "sum-a1", "2", "李-x-3"}
    assert {path.name for path in (tmp_path / "c" / "hand-outs").iterdir()} == folders
    assert {path.name for path in tmp_path.iterdir()} == {"c", "roster.csv"}
    submit("nobody/lab-2.ipynb")
    rows, output = mark()
    assert [*rows] == [*names[:4], "'=1+1", "'@SUM(A1)", "'-2", names[-1]]
    assert "names no student" in output


def test_files_that_matter_are_not_lost(make, submit, maskbook, tmp_path):
    make("Ada")
    submit("ada/lab-2.ipynb")
    course, roster = tmp_path / "c", tmp_path / "roster.csv"
    result = maskbook("course", "mark", course, tmp_path / "in", "--out", roster)
    assert "not a file of marks" in result.output
    for content, message in [("{", "is damaged"), (json.dumps({"format_version": 9}), "newer")]:
        (course / "secrets.json").write_text(content)
        assert message in maskbook("course", "make", roster, course).output
        assert (course / "secrets.json").read_text() == content
    (course / "secrets.json").unlink()
    assert "Restore it" in maskbook("course", "make", roster, course).output
