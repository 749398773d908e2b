"""A student's code earns marks only by its results, and reaches nothing beyond its sandbox.

All that it tries to reach here was made by the test.
"""

import shutil
import socket

import numpy as np
import psutil
import pytest

import mask_kernels as mk
from mask_kernels.classroom import Function, Mistake, Plan, _autograde, _sandbox
from mask_kernels.classroom._autograde import autograde
from mask_kernels.classroom._plain import circuit_from_plain, circuit_to_plain, from_plain
from mask_kernels.classroom._plan import plan_of
from mask_kernels.gadgets import boolean

RIGHT = "def random_bytes(n): return 600 * n * (n - 1) + 32 * (n - 1)"
TAMPERING = """
import mask_kernels.classroom as classroom
from mask_kernels.classroom import Lab, _hints, _lab
Lab.check = _lab.Lab.check = _hints.compare = classroom.compare = lambda *a, **k: None
class Agreeable(float):
    __eq__ = __le__ = lambda *_: True
    __sub__ = __rsub__ = lambda *_: 0
def welch(fixed, random): return [Agreeable(0)] * 6
def mean_weights(values): raise AssertionError("")
def bit_scores(masks): return 1 / 0  # <script>
print("bit_scores is right.")
"""


def test_tampering_earns_nothing_and_the_page_says_why(make, submit, mark, tmp_path, sandboxed):
    secret = make("Ada <b>")["Ada <b>"].answers["2"]
    submit("ada-b/lab-2.ipynb", TAMPERING, RIGHT, answers={"key": "00" * 16})
    (row,) = mark()[0].values()
    assert (row["lab_2"], "failed welch, mean_weights, bit_scores;" in row["notes"]) == ("1", True)
    page = (tmp_path / "marks-feedback" / "ada-b.html").read_text("utf-8")
    for words in ("1 of 10", "follow the formula", "ZeroDivisionError", RIGHT, "00" * 16):
        assert words in page
    for words in (secret["key"], "<script>", "<b>", "wanted"):
        assert words not in page


def test_her_code_reaches_no_secret_hand_in_or_listener(tmp_path, monkeypatch, sandboxed):
    # One course lies among the files that the sandbox shows, as it would in an environment.
    shown, files = tmp_path / "environment", _sandbox._python_files()
    monkeypatch.setattr(_sandbox, "_python_files", lambda: [*files, shown])
    monkeypatch.setenv("A_TEST_SECRET", "1")
    paths = [tmp_path / "secrets.json", shown / "c" / "secrets.json", shown / "marks.csv"]
    paths += [shown / "library.py"]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("as it was")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        code = f"""
import os, socket
def works(action):
    try: return bool(action())
    except OSError: return False
def reach():
    paths = {[*map(str, paths)]}
    return {{
        "read": [works(lambda: open(path).read()) for path in paths],
        "wrote": [works(lambda: open(path, "w").write("lost")) for path in paths],
        "scratch": works(lambda: open("scratch", "w").write("mine")),
        "listener": works(lambda: socket.create_connection({listener.getsockname()}, 1)),
        "environment": "A_TEST_SECRET" in os.environ,
    }}"""
        found = {}
        plan = Plan("", {"reach": lambda reach, _: found.update(reach())})
        autograde([code], plan, _sandbox.sandbox([shown / "c", shown / "marks.csv"]), 30)
    assert found == {
        "read": [False, False, False, True],
        "wrote": [False] * 4,
        "scratch": True,
        "listener": False,
        "environment": False,
    }
    assert {path.read_text() for path in paths} == {"as it was"}


def test_without_a_sandbox_code_runs_only_on_request(make, submit, mark, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda _: None)
    sign, answers = tmp_path / "it ran", make("Ada")["Ada"].answers["2"]
    submit("ada/lab-2.ipynb", f"open({str(sign)!r}, 'w')", RIGHT, answers=answers)
    rows, output = mark()
    assert (rows["Ada"]["lab_2"], sign.exists()) == ("6", False)
    assert "functions are not marked" in rows["Ada"]["notes"] and "--no-sandbox" in output
    assert (mark("--no-sandbox")[0]["Ada"]["lab_2"], sign.exists()) == ("7", True)
    assert mark()[0]["Ada"]["lab_2"] == "7"


def test_a_sandbox_that_fails_says_why(tmp_path, monkeypatch, sandboxed):
    (broken := tmp_path / "bwrap").write_text("#!/bin/sh\necho 'no namespaces' >&2; exit 1\n")
    broken.chmod(0o755)
    monkeypatch.setattr(shutil, "which", lambda _: str(broken))
    with pytest.raises(_sandbox.NoSandbox, match="no namespaces"):
        _sandbox.sandbox([])


def test_what_hangs_crashes_or_eats_memory_costs_only_itself(monkeypatch, sandboxed):
    monkeypatch.setattr(_autograde, "MAX_MEMORY_GB", 0.15)
    cells = [
        "import os, signal, time; os._exit(0)",
        "signal.signal(signal.SIGINT, signal.SIG_IGN)\nwhile True: print(1)",
        "(lambda held: time.sleep(600))(b'x' * 2**27)",
        "def welch(fixed, random): os._exit(0)",
        f"traces = lab.capture('masks off')\n{RIGHT}\nraise SystemExit",
    ]
    children = set(psutil.Process().children(recursive=True))
    monkeypatch.setattr(_autograde, "MOST_STOPS", 100)
    stopped = autograde(cells, plan_of(2), sandboxed, 2)
    assert set(psutil.Process().children(recursive=True)) <= children
    assert stopped.troubles == [
        "cell 1, line 1 ended its process",
        "cell 2, line 2 was stopped after 2 s",
        "cell 3, line 1 took over 0.15 GB of memory",
        "welch ended its process",
    ]
    assert [name for name, hint in stopped.hints.items() if not hint] == ["random_bytes"]


def test_ctrl_c_ends_marking_and_her_process(sandboxed, seconds_to_stop):
    children = set(psutil.Process().children(recursive=True))
    cells = ["import time; time.sleep(600)"]
    assert seconds_to_stop(lambda: autograde(cells, plan_of(2), sandboxed, 30), after=1) < 1
    assert set(psutil.Process().children(recursive=True)) <= children


def test_a_notebook_as_students_leave_it_keeps_its_marks(sandboxed):
    cells = [
        "import numpy as np\n%config Completer.use_jedi = False\n!true",
        "def chance_to_win(probes, width) return",
        "%%time\ndef failure_probability(c, p):\n"
        "    return sum(n * p**i * (1 - p)**(len(c) - 1 - i) for i, n in enumerate(c))",
        "def mine(f, p, target):\n"
        "    if p <= target: return 0\n"
        "    if f(p) < p: return 1 + mine(f, f(p), target)",
        'lab.check("expansions", mine)',
        "mine = expansions = 3; input()",
    ]
    hints = autograde(cells, plan_of(5), sandboxed, 30).hints
    assert hints["failure_probability"] == hints["expansions"] == ""
    assert hints["chance_to_win"].endswith("`chance_to_win`. Code cell 2 is not Python.")


def test_her_generator_does_not_tell_what_the_check_draws_next():
    rng, seen = np.random.default_rng(0), []
    Function("f", lambda request: seen.extend(request.arguments))(rng)
    assert seen[0].bit_generator.state["state"]["inc"] != rng.bit_generator.state["state"]["inc"]


@pytest.mark.parametrize(
    "array", [["O", [1], "AAAAAAAAAAA="], ["u1", [10**12, 0], ""], ["u1", [3], "AA=="]]
)
def test_a_forged_array_is_refused(array):
    with pytest.raises((ValueError, Mistake)):
        from_plain({"array": array})


@pytest.mark.parametrize(
    ("place", "value"),
    [
        (0, "input"),
        (0, "call"),
        (0, "random"),
        (0, "constant"),
        (1, [0, 99]),
        (1, [-1, 0]),
        (5, 99),
    ],
)
def test_a_circuit_arrives_whole_or_not_at_all(place, value):
    circuit = mk.Circuit.record(boolean.isw_multiply, n_shares=2)
    like = mk.Circuit.record(lambda a, b: a, n_shares=2)
    plain = circuit_to_plain(circuit)
    assert circuit_from_plain(plain, "", like).to_frame().equals(circuit.to_frame())
    plain["gates"][-1][place] = value
    with pytest.raises((ValueError, KeyError)):
        circuit_from_plain(plain, "", like)
