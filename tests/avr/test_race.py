from dataclasses import replace

import pytest

from mask_kernels import avr
from mask_kernels.papers.masking_vs_mpc import _race

# Every scheme once, with both styles, both ends of the orders, and a build that does not fit.
SAMPLE = [
    ("GPQ", 10, "compact"),
    ("KHL", 3, "unrolled"),
    ("RivP", 4, "unrolled"),
    ("RivP, plain products", 5, "compact"),
    ("RocP", 3, "compact"),
    ("RocP*", 1, "unrolled"),
    ("Algorithm 2, 1 secret", 9, "compact"),
    ("Packed, 2 secrets", 2, "unrolled"),
    ("Packed, 4 secrets", 1, "compact"),
    ("Packed, 8 secrets", 9, "compact"),
    ("Packed, 16 secrets", 5, "unrolled"),
]


@pytest.mark.parametrize("entry", SAMPLE, ids=str)
def test_a_sample_of_the_stored_race_is_todays(entry):
    assert _race.measure(*entry) == _race.RUN.result(*entry), _race.RUN.command


def test_a_runner_that_skips_its_masks_is_caught(monkeypatch):
    honest = avr.Build.run
    monkeypatch.setattr(
        avr.Build, "run", lambda self, key, block, tape: honest(self, key, block, bytes(len(tape)))
    )
    with pytest.raises(RuntimeError, match="wrong result"):
        _race.measure("GPQ", 1, "compact")


def test_a_full_run_is_stored_as_it_is_read(monkeypatch, tmp_path):
    stored = _race.RUN
    monkeypatch.setattr(_race, "RUN", replace(stored, make=stored.result, folder=tmp_path))
    _race.RUN.write()
    assert _race.RUN.stored | {"versions": None} == stored.stored | {"versions": None}
    assert _race.cycle_counts(full=True).equals(_race.cycle_counts())
