"""No transition is lost, wherever a gadget keeps its values and when it is saved."""

from collections import deque
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

import mask_kernels as mk
from mask_kernels.circuits import GadgetError
from mask_kernels.gadgets.boolean import isw_multiply, pairwise_refresh

record = mk.Circuit.record
held, BANK = None, {}


@dataclass(slots=True)
class Slotted:
    t: object = None


def in_attribute(holder):
    return lambda value: setattr(holder, "t", value)


def in_entry(container, key):
    return lambda value: container.__setitem__(key, value)


def in_closure():
    t = None

    def store(value):
        nonlocal t
        t = value

    return store


def in_global(value):
    global held
    held = value


def in_global_dictionary(value):
    BANK["r0"] = value


def two_stores(first, second):
    """Each value is masked, and the two together give the secret."""

    def gadget(a, rand):
        r = rand()
        first(x := a[0] ^ r)
        second(y := a[1] ^ r)
        return [x, y]

    return record(gadget, n_shares=2)


@pytest.mark.parametrize(
    "store",
    [
        in_attribute(SimpleNamespace()),
        in_attribute(Slotted()),
        in_entry(deque([0]), 0),
        in_closure(),
        in_global,
        in_global_dictionary,
    ],
)
def test_a_store_outside_the_local_variables_is_a_transition(store):
    verdict = mk.verify(two_stores(store, store), "probing", model="transition")
    assert verdict.witness.probes[0].reveals == ("x", "y")
    assert mk.verify(two_stores(store, in_closure()), "probing", model="transition")


def test_a_store_deep_in_a_local_list_is_a_transition():
    def gadget(a, rand):
        r, bank = rand(), [[[[0]]]]
        bank[0][0][0][0] = x = a[0] ^ r
        bank[0][0][0][0] = y = a[1] ^ r
        return [x, y]

    assert mk.verify(record(gadget, n_shares=2), "probing", model="transition").status == "refuted"


def over_an_input(a, rand):
    r = rand()
    t = a[0]
    x = t ^ r
    t = a[1] * 1
    return [x, t ^ r]


def saved(circuit, folder):
    circuit.save(folder / "saved.sage")
    return mk.Circuit.load(folder / "saved.sage")


@pytest.mark.parametrize(
    ("gadget", "n"), [(over_an_input, 2), (isw_multiply, 3), (pairwise_refresh, 3)]
)
def test_a_saved_circuit_keeps_every_transition(tmp_path, gadget, n):
    circuit = record(gadget, n_shares=n)
    loaded = saved(saved(circuit, tmp_path), tmp_path)
    counts = [sum(g.overwrites is not None for g in c.gates) for c in (circuit, loaded)]
    assert counts[0] == counts[1] > 0
    verdicts = [mk.verify(c, "probing", model="transition").status for c in (circuit, loaded)]
    assert verdicts[0] == verdicts[1]
    assert gadget is not over_an_input or verdicts[1] == "refuted"


def test_saving_does_not_make_unknown_transitions_known(tmp_path):
    isw = record(isw_multiply, n_shares=2)
    with pytest.raises(ValueError, match="transitions are unknown"):
        mk.verify(saved(isw.expand(multiply=isw), tmp_path), "probing", model="transition")


def test_a_note_that_an_edit_has_outdated_is_refused(tmp_path):
    path = tmp_path / "edited.sage"
    path.write_text("#ORDER 1 # transitions: a0@1>t@2\n#SHARES 1\n#IN a\n#OUT c\nc0 = a0")
    with pytest.raises(GadgetError, match="a0@1>t@2 fits no gates"):
        mk.Circuit.load(path)
