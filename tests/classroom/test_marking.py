"""Whose a notebook is, what stays in the table of marks, and what is flagged."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest

from mask_kernels.classroom._autograde import Outcome
from mask_kernels.classroom._copies import copies
from mask_kernels.classroom._course import Enrolment, load
from mask_kernels.classroom._notebooks import code_of, solution, student_copy
from mask_kernels.classroom._owners import Doubt, Owners
from mask_kernels.classroom._plan import plan_of
from mask_kernels.classroom._roster import Student

VERSION_1 = Path(__file__).with_name("version-1")
CLASS = {
    "ann-smith-1": Student("Ann Smith", "1", "smith@example.org"),
    "mark-roe-2": Student("Mark Roe", "2", "mark@example.org"),
    "ann-lee-3": Student("Ann Lee", "3", "ann@example.org"),
    "test-zoe-s47110": Student("Test, Zoë", "s47110", ""),
    "li-wei-70001": Student("Li Wei", "70001", ""),
    "li-wei-70002": Student("Li Wei", "70002", ""),
    "ann-4": Student("Ann", "4", ""),
}


def owner(path, **evidence):
    everyone = [Enrolment(student, folder, "") for folder, student in CLASS.items()]
    try:
        return Owners(everyone, ["lab-1-first-attack"]).of(Path(path), **evidence)
    except Doubt:
        return None


@pytest.mark.parametrize(
    ("path", "folder"),
    [
        ("to mark/Ann Smith/lab-1.ipynb", "ann-smith-1"),
        ("mark/Ann Smith/lab-1.ipynb", "ann-smith-1"),
        ("Smith Ann_1_assignsubmission_file_/lab-1.ipynb", "ann-smith-1"),
        ("week 2/Ann_4711_assignsubmission_file_/lab-1.ipynb", "ann-4"),
        ("12-345 - Ann Lee - Jan 5, 2026 - lab-1.ipynb", "ann-lee-3"),
        ("testzoe_late_55_66_lab-1.ipynb", "test-zoe-s47110"),
        ("Lab 1_s47110_attempt_2026-01-05_lab-1-first-attack.ipynb", "test-zoe-s47110"),
        ("Zoe_Test_lab1.ipynb", "test-zoe-s47110"),
        ("lab-1-first-attack-mark-roe.ipynb", "mark-roe-2"),
        ("mark@example.org/lab-1.ipynb", "mark-roe-2"),
        ("mark-lab1.ipynb", "mark-roe-2"),
        ("2/lab-1.ipynb", "mark-roe-2"),
        ("Li Wei_70002/lab-1.ipynb", "li-wei-70002"),
        ("ann-lee-3/Mark Roe/lab-1.ipynb", "ann-lee-3"),
        ("Li Wei/lab-1.ipynb", None),
        ("to mark/lab-1.ipynb", None),
        ("mark/A Smith/lab-1.ipynb", None),
        ("Mary Ann Lee_5_assignsubmission_file_/lab-1.ipynb", None),
        ("Mark Roe/Ann Lee/lab-1.ipynb", None),
        ("lab-1-first-attack (2).ipynb", None),
        ("lab-1-2.ipynb", None),
    ],
)
def test_a_path_names_its_student_or_nobody(path, folder):
    assert owner(path) == folder


@pytest.mark.parametrize("evidence", ["stamp", "solver"])
def test_what_a_notebook_says_decides_unless_its_path_contradicts(evidence):
    says = {evidence: "li-wei-70002"}
    for path in ("to mark/lab-1 (2).ipynb", "Li Wei_9_assignsubmission_file_/lab-1.ipynb"):
        assert owner(path, **says) == "li-wei-70002"
    assert owner("final by Mark Roe.ipynb", **says) is None
    assert owner("mark-roe-2/lab-1.ipynb", **says) == "mark-roe-2"


def test_each_file_is_marked_flagged_or_left_out_by_name(
    make, submit, mark, tmp_path, functions_pass
):
    names = ["Ada", "Bob", "Cyd", "Dee", "Eve", "Garbled", "Twice", "Same", "Linked", "Absent"]
    everyone = make(*names)
    ada, adas = everyone["Ada"], everyone["Ada"].answers["2"]
    hers = submit("to mark/lab-2 (7).ipynb", answers=adas, of=ada)
    submit("Bob_1_assignsubmission_file_/lab-2.ipynb", answers=adas, of=ada)
    submit("cyd/lab-2.ipynb", answers=adas | {"stuck_bits": 0}, of=ada)
    submit("cyd/.ipynb_checkpoints/lab-2-checkpoint.ipynb")
    shutil.copy(tmp_path / "c/hand-outs/cyd/lab-2-randomness.ipynb", tmp_path / "in/cyd")
    submit("dee/lab-2.ipynb", answers=plan_of(2).challenge("practice")[1])
    old = submit("Eve_2_/lab-2.ipynb", of=everyone["Eve"])
    old.write_text(old.read_text().replace(everyone["Eve"].token, "last year"))
    submit("twice-lab2.ipynb", "first")
    submit("twice-lab2 (1).ipynb", "second")
    shutil.copy(submit("same-lab2.ipynb"), tmp_path / "in" / "same-lab2 (1).ipynb")
    (tmp_path / "in" / "garbled_lab_2.ipynb").write_text("{")
    (tmp_path / "in" / "linked_lab_2.ipynb").symlink_to(hers)

    rows, output = mark()
    expected = {
        "Ada": ("10", ""),
        "Bob": ("", ""),
        "Cyd": ("4", "COPY? it hands in the secret of ada, and it is from the hand-out of ada"),
        "Dee": ("4", "no saved output hands in key, stuck_bits"),
        "Eve": ("", ""),
        "Garbled": ("0", "not a readable notebook"),
        "Twice": ("", "keep one"),
        "Same": ("4", ""),
        "Linked": ("0", "is a link"),
        "Absent": ("", ""),
    }
    for name, (marks, note) in expected.items():
        assert (rows[name]["lab_2"], note in rows[name]["notes"]) == (marks, True), rows[name]
    assert rows["Ada"]["notes"] == ""
    assert "file_/lab-2.ipynb', whose path names bob, but which is from the hand-out of" in output
    assert "'Eve_2_/lab-2.ipynb', which is from a hand-out of another course" in output
    assert "No notebook from absent, bob, eve." in output
    assert "ada" not in (tmp_path / "marks-feedback" / "cyd.html").read_text("utf-8").split()


def test_a_restarted_kernel_does_not_bring_an_old_answer_back(make, submit, mark, functions_pass):
    path = submit("ada/lab-2.ipynb", answers=make("Ada")["Ada"].answers["2"])
    notebook = json.loads(path.read_text())
    stale = [{"output_type": "stream", "text": f"Handed in for lab 2: key = {'00' * 16}\n"}]
    notebook["cells"].append(notebook["cells"][0] | {"execution_count": 50, "outputs": stale})
    path.write_text(json.dumps(notebook))
    assert mark()[0]["Ada"]["lab_2"] == "10"


def test_copied_code_is_flagged_whatever_its_names_and_honest_work_is_not():
    blank, ours = (code_of(each(plan_of(1).master)) for each in (student_copy, solution))
    first, second = (code_of(solution(plan_of(lab).master)) for lab in (2, 5))
    disguised = [cell.replace("masks", "m").replace("\n", "  # mine\n") for cell in first]
    short = ["def predict(p):\n    return WEIGHT[SBOX[np.arange(256)[:, None] ^ p]]"]
    notebooks = {"a": first, "b": disguised, "c": second, "d": ours, "e": short, "f": short}
    assert copies(notebooks | {"g": blank, "h": blank}, blank, ours) == {
        "a": "the code is nearly that of b",
        "b": "the code is nearly that of a",
        "d": "the code is nearly the solution's",
    }


def test_other_labs_and_edits_by_hand_stay(make, submit, mark, tmp_path, functions_pass):
    everyone = make(["Ada", "007"], ["Bob", "008"], ["Cyd", "009"], labs=[2, 3])
    for name in everyone:
        submit(f"{name}/lab-3.ipynb", lab=3)
    mark()
    # As a spreadsheet saves it: sorted, with her own column, row, mark, total and note.
    lost = "Lab 3: no saved output hands in L2, key."
    (tmp_path / "marks.csv").write_text(
        "name;id;email;lab_3;oral;total;notes\n"
        f'Cyd;9;;4;;99;"{lost}"\nBob;8;;7,5;good;4;"Was ill. {lost}"\nAda;7;;4;;4;"{lost}"\n'
        "Guest;;;1;;1;\n"
    )
    for name, each in everyone.items():
        submit(f"{name}/lab-2.ipynb", answers=each.answers["2"])
        submit(f"{name}/lab-3.ipynb", answers=each.answers["3"], lab=3)
    rows, _ = mark("--lab", 2, separator=";")
    assert [*rows["Ada"].values()] == ["Ada", "007", "", "10", "4", "", "14", lost]

    rows, output = mark(separator=";")
    assert [[*row.values()][3:] for row in rows.values()] == [
        ["10", "10", "", "99", ""],
        ["10", "7,5", "good", "17,5", "Was ill."],
        ["10", "10", "", "20", ""],
        ["", "1", "", "1", ""],
    ]
    assert "bob-008: kept your '7,5' for lab 3, where marking gives 10" in output
    assert "cyd-009: kept your total of '99'; the sum is 20" in output
    page = (tmp_path / "marks-feedback" / "bob-008.html").read_text("utf-8")
    assert page.count("10 of 10 marks") == 2 and "entered <strong>7,5" in page


def test_a_mark_follows_its_student_and_no_blank_copy_lowers_it(
    make, submit, mark, tmp_path, functions_pass
):
    path = submit("Ada/lab-2.ipynb", answers=make(["Ada", 1], ["Bob", 2])["Ada"].answers["2"])
    mark()
    make(["Abe", 1], ["Ada", 2], ["Bob", 3])
    shutil.copy(tmp_path / "c" / "hand-outs" / "ada-1" / "lab-2-randomness.ipynb", path)
    rows, output = mark()
    assert {name: (row["id"], row["lab_2"]) for name, row in rows.items()} == {
        "Ada": ("2", "10"),
        "Bob": ("3", ""),
        "Abe": ("1", ""),
    }
    assert "kept 10 for lab 2; 'lab-2.ipynb' is as it was handed out" in output
    submit("Ada/lab-2.ipynb")
    assert "lab 2 had 10, and now has 4" in mark()[1]


def test_a_computer_on_which_the_solution_fails_gives_no_marks(
    make, submit, maskbook, tmp_path, monkeypatch, functions_pass
):
    broken = Outcome(dict.fromkeys(plan_of(2).checks, "No module named numpy"))
    monkeypatch.setattr("mask_kernels.classroom._marking.autograde", lambda *_: broken)
    submit("ada/lab-2.ipynb", answers=make("Ada")["Ada"].answers["2"])
    out = tmp_path / "marks.csv"
    result = maskbook("course", "mark", tmp_path / "c", tmp_path / "in", "--out", out)
    assert "even the solution of lab 2 fails" in result.output and not out.exists()


def test_a_full_disk_leaves_the_marks(
    make, submit, mark, maskbook, tmp_path, monkeypatch, functions_pass
):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    submit("ada/lab-2.ipynb", answers=make("Ada")["Ada"].answers["2"])
    mark()
    out = tmp_path / "marks.csv"
    before = out.read_bytes()
    submit("ada/lab-2.ipynb")
    monkeypatch.setattr(os, "fsync", full)
    result = maskbook("course", "mark", tmp_path / "c", tmp_path / "in", "--out", out)
    assert (result.exit_code, "is as it was: No space" in result.output) == (1, True)
    assert out.read_bytes() == before
    assert not [*tmp_path.glob(".*.part")]


def test_what_the_first_release_made_still_marks(make, mark, tmp_path, sandboxed):
    """Its `hand_in` printed this key in hexadecimal, and its `mark` took that for wrong."""
    handed_in = tmp_path / "in" / "to mark" / "Smith Ann_1_assignsubmission_file_"
    for folder, name in ((tmp_path / "c", "secrets.json"), (handed_in, "lab-4-adder.ipynb")):
        folder.mkdir(parents=True)
        shutil.copy(VERSION_1 / name, folder)
    before = load(tmp_path / "c")
    # This makes the challenges again from their seeds, and would refuse other answers.
    assert [*make(*(vars(each.student).values() for each in before), labs=[4]).values()] == before

    marks = (VERSION_1 / "marks.csv").read_bytes()
    (tmp_path / "marks.csv").write_bytes(marks.replace(b"6,6", b",").replace(b'"",0', b"3,3", 1))
    rows, _ = mark()
    assert [row["lab_4"] for row in rows.values()] == ["10", "3", ""]
    assert rows["Ann Smith"]["total"] == "10"
    assert "wrong key" not in rows["Ann Smith"]["notes"]
