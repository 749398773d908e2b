"""An instructor's own lab, from her draft to the marks."""

import re
import shutil

import jupytext
import nbformat
import pytest

import mask_kernels as mk
from mask_kernels.classroom import Lab, _marking
from mask_kernels.classroom._autograde import Outcome
from mask_kernels.classroom._course import load
from mask_kernels.classroom._notebooks import solution
from mask_kernels.classroom._plan import plan_files


@pytest.fixture
def drafted(tmp_path, maskbook):
    """Call it with a lab's number and edits (suffix, old, new) to its two files."""

    def drafted(number, *edits):
        maskbook("course", "draft", tmp_path / "c", number)
        for suffix, old, new in edits:
            (path,) = (tmp_path / "c" / "labs").glob(f"lab-{number}-*{suffix}")
            text = path.read_text("utf-8")
            assert old in text
            path.write_text(text.replace(old, new), "utf-8")

    return drafted


@pytest.fixture
def untried(monkeypatch, functions_pass):
    monkeypatch.setattr("mask_kernels.classroom.try_out", lambda *_: None)


def test_a_new_lab_goes_from_draft_to_marks(
    drafted, make, mark, tmp_path, monkeypatch, capsys, sandboxed
):
    drafted(12)
    master = tmp_path / "c" / "labs" / "lab-12-own.md"
    jupytext.write(jupytext.read(master), master.with_suffix(".ipynb"))
    master.unlink()
    everyone = make("Ada", "Bob", labs=[12])
    assert everyone["Ada"].answers != everyone["Bob"].answers
    hand_out = shutil.move(tmp_path / "c" / "hand-outs" / "ada", tmp_path / "in" / "upload")
    assert "[Lab 12: The bits that switch]" in (hand_out / "index.ipynb").read_text("utf-8")
    notebook = nbformat.read(hand_out / "lab-12-own.ipynb", 4)
    assert "WEIGHT[old ^ new]" not in str(notebook)

    monkeypatch.chdir(hand_out)
    names = {}
    for cell, solved in zip(
        notebook.cells, solution(master.with_suffix(".ipynb")).cells, strict=True
    ):
        if cell.cell_type == "code" and "capture" not in cell.source:
            cell.source = solved.source
            exec(cell.source, names)
            cell.outputs = [nbformat.v4.new_output("stream", text=capsys.readouterr().out)]
    with pytest.raises(AssertionError, match="Count them"):
        names["lab"].check("distance", lambda old, new: old ^ new)
    nbformat.write(notebook, "lab-12-own.ipynb")
    # The marker has checks of its own.
    (hand_out / "checks" / "lab-12-own.py").write_text("raise SystemExit")
    rows, _ = mark()
    assert (rows["Ada"]["lab_12"], rows["Bob"]["lab_12"]) == ("5", "")


def test_its_captures_can_be_rehearsed(drafted, maskbook, tmp_path, monkeypatch):
    drafted(7, (".py", '500, "subbytes"', '60, "subbytes"'))
    monkeypatch.chdir(tmp_path)
    result = maskbook("course", "rehearse", "virtual", "--course", "c", "--lab", 7)
    assert "[unmasked] CPA finds the key" in result.output
    monkeypatch.chdir("c/labs")
    assert len(Lab(7, "saved").capture("unmasked")) == 60


EXERCISE = """
```{code-cell} ipython3
def pairs(n):
    ### BEGIN SOLUTION
    return n * (n - 1) // 2
    ### END SOLUTION
```

```{code-cell} ipython3
lab.check("pairs", pairs)
```

## The challenge"""
CHECK = '"welch": _welch, "pairs": lambda pairs, rng: compare(pairs(5), 10),'


def test_an_exercise_is_added_to_one_of_ours(drafted, make, submit, mark, tmp_path, untried):
    before = make("Ada")["Ada"]
    drafted(2, (".md", "\n## The challenge", EXERCISE), (".py", '"welch": _welch,', CHECK))
    assert make("Ada")["Ada"] == before
    page = tmp_path / "c" / "hand-outs" / "ada" / "lab-2-randomness.ipynb"
    assert "def pairs" in page.read_text("utf-8")
    submit("ada/lab-2.ipynb", answers=before.answers["2"])
    assert mark()[0]["Ada"]["lab_2"] == "11"


def test_a_check_that_came_too_late_is_named(drafted, make, submit, mark, monkeypatch, untried):
    make("Ada")
    drafted(2, (".py", '"welch": _welch,', CHECK))
    monkeypatch.setattr(
        _marking, "autograde", lambda _, plan, *__: Outcome(dict.fromkeys(plan.checks, "No."))
    )
    submit("ada/lab-2.ipynb", "def welch(): ...")
    output = mark()[1]
    assert "has a function pairs" in output and "has a function welch" not in output


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ((".md", "\n## The challenge", EXERCISE), "checks pairs, which is not among"),
        ((".md", 'lab.check("distance", distance)', ""), "marks distance, but"),
        ((".md", "Lab(7,", "Lab(1,"), "must open its lab"),
        ((".md", "### END SOLUTION", "## END SOLUTION"), "students would see the solution"),
        ((".md", "WEIGHT[old ^ new]", "old ^ new"), "fails the check of distance.*Count them"),
        ((".py", "WEIGHTS[new],", "WEIGHT[new],"), r"lab-7-own.py, line \d+: NameError"),
        ((".py", "    compare(distance(old, new),", "    print("), "passes the check"),
        ((".py", "PLAN = ", "PLAN == "), r"lab-7-own.py, line \d+: NameError"),
        ((".py", "PLAN = ", "plan = "), "has no plan"),
        ((".py", '"key": key', '"kee": key'), r"answers for \['key'\]"),
        ((".py", "random_bytes(secret, 4)", "SBOX[:4]"), "every student has the same key"),
        ((".py", "texts=plaintexts", "texts=0 * plaintexts + key"), "give key away"),
    ],
)
def test_a_faulty_lab_is_not_handed_out(drafted, maskbook, tmp_path, edit, message):
    is_of_challenge = "key" in message
    unchecked = [(".md", "lab.check(", "print("), (".py", '"distance": check_distance', "")]
    drafted(7, edit, *(unchecked if is_of_challenge else ()))
    (tmp_path / "roster.csv").write_text("name\nAda\n")
    result = maskbook("course", "make", tmp_path / "roster.csv", tmp_path / "c", "--lab", 7)
    assert result.exit_code == 1 and re.search(message, result.output, re.S), result.output
    assert not (tmp_path / "c" / "hand-outs").exists()


def test_a_changed_challenge_replaces_the_old_only_on_request(
    drafted, make, maskbook, tmp_path, untried
):
    drafted(7)
    before = make("Ada", labs=[7])["Ada"].answers
    drafted(7, (".py", ", 4)", ", 5)"))
    command = ("course", "make", tmp_path / "roster.csv", tmp_path / "c", "--lab", 7)
    assert "no longer the one" in maskbook(*command).output
    assert load(tmp_path / "c")[0].answers == before
    assert maskbook(*command, "--renew").exit_code == 0
    assert len(load(tmp_path / "c")[0].answers["7"]["key"]) == 10
    assert mk.open_traces(tmp_path / "c/hand-outs/ada/challenges/lab-7.zarr").n_samples == 5


def test_a_lab_that_is_not_there_says_where_it_belongs():
    with pytest.raises(ValueError, match=r"no lab 7, only 1, .*lab-7-NAME\.py"):
        Lab(7)


def test_a_notebook_exported_as_a_script_is_no_plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lab-2-randomness.py").write_text("raise SystemExit")
    assert "Bad randomness" in repr(Lab(2))


def test_our_labs_use_nothing_private():
    for file in plan_files().values():
        imports = re.findall(r"(?m)^from .*", file.read_text("utf-8"))
        assert [line for line in imports if re.search(r"[. ]_", line)] == []
