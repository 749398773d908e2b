"""Circuits that are very deep or very large."""

import copy
import pickle

import numpy as np
import pytest

import mask_kernels as mk
from mask_kernels.circuits import GadgetError, _watcher
from mask_kernels.gadgets.boolean import isw_multiply
from mask_kernels.gadgets.compilers import expand, precomputable

record = mk.Circuit.record
DEPTH = 1_201


@pytest.fixture(scope="module")
def deep():
    """NOT, an odd number of times, each around a call of the last."""
    circuit = record(lambda a: [~a[0]], n_shares=1)
    for _ in range(DEPTH - 1):
        circuit = record(lambda a, inner=circuit: [~inner(a)[0]], n_shares=1)
    return circuit


def test_a_deep_circuit_is_counted_written_out_and_verified(deep, tmp_path):
    assert deep.count().nots == deep.flatten().count().nots == DEPTH
    assert len(set(deep.wire_names)) == len(deep.to_frame()) == DEPTH + 1
    assert max(map(len, deep.wire_names)) < 300
    assert mk.verify(deep, "correct", function=lambda a: ~a)
    assert mk.verify(deep, "probing").status == "refuted"
    assert deep.to_c().count("noinline") == DEPTH - 1
    assert deep.chart(blocks=True).to_dict()
    deep.save(tmp_path / "deep.sage")
    assert mk.Circuit.load(tmp_path / "deep.sage").count().additions == DEPTH


def test_a_deep_circuit_computes_and_so_do_its_copies_and_expansions(deep):
    assert deep([0]) == [1]
    copies = [pickle.loads(pickle.dumps(deep)), copy.deepcopy(deep)]
    masked = [deep.expand(multiply=record(isw_multiply, n_shares=2)), expand(deep)]
    for circuit in (deep, *copies, *masked):
        assert circuit.evaluate([0, 1], wires=False).decoded[0].tolist() == [1, 0]
    assert precomputable(deep).precompute(2).run([0, 1])[0].tolist() == [1, 0]
    assert np.array_equal(mk.shuffling.shuffle(deep, 2).evaluate([0, 1]).decoded[0], [1, 0])


def test_a_large_gadget_is_counted_first_and_then_recorded_as_any_other(monkeypatch):
    usual = record(isw_multiply, n_shares=4)
    monkeypatch.setattr(_watcher, "_MOST_GATES_ON_TRUST", 20)
    assert record(isw_multiply, n_shares=4).to_frame().equals(usual.to_frame())


def test_a_gadget_past_the_limit_is_refused_without_being_kept(monkeypatch):
    builders = []

    def endless(a):
        builders.append(a[0].builder)
        while True:
            a[0] ^= a[1]

    monkeypatch.setattr(_watcher, "_MOST_GATES_ON_TRUST", 20)
    monkeypatch.setattr(_watcher, "MAX_GATES", 1_000)
    with pytest.raises(GadgetError, match=r"(?s)a\[0\] \^= a\[1\].*2,000,000 gates"):
        record(endless, n_shares=2)
    assert [len(builder.gates) for builder in builders] == [20]
