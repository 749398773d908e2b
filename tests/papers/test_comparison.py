import pytest

import mask_kernels as mk
from mask_kernels.papers._comparison import _proofs, _rows
from mask_kernels.views import choosing

TABLE = mk.papers.comparison()


def stored(name, parameters):
    return TABLE.iloc[_rows.SETTINGS.index((name, parameters))]


def test_every_cipher_has_a_row():
    assert set(TABLE.cipher) == set(mk.list_ciphers())
    assert TABLE.cipher.tolist() == [name for name, _ in _rows.SETTINGS]


@pytest.mark.parametrize("name", mk.list_ciphers())
def test_the_stored_costs_are_those_of_todays_firmware(name):
    parameters = next(parameters for known, parameters in _rows.SETTINGS if known == name)
    costs = _rows.costs(mk.images.build(name, "stm32f4", **parameters))
    assert stored(name, parameters)[[*costs]].to_dict() == costs


@pytest.mark.parametrize(
    ("name", "parameters", "expected"),
    [
        ("aes-rivain-prouff", {"order": 2}, [2, 2, 0]),
        ("aes-roche-prouff", {"order": 2}, [2, 1, 1]),
        ("aes-roche-prouff-star", {"order": 2}, [2, 0, 2]),
        ("chacha20-threshold", {}, [0, 0, 0]),
    ],
)
def test_the_proofs_tell_the_schemes_apart(name, parameters, expected):
    found = _proofs.withstood(name, parameters)
    assert [found[column] for column in ("probes", "sni_probes", "glitch_probes")] == expected
    assert stored(name, parameters)[[*found]].to_dict() == found


def test_only_the_unmasked_ciphers_leak_values():
    assert (TABLE.values_leak == (TABLE.shares == 1)).all()


def verdicts(**changes):
    explorer = choosing.budget_explorer(TABLE)
    starts = {name: control.start for name, control in explorer._controls.items()}
    reasons = explorer._compute(**starts | changes).reason
    rows = TABLE[TABLE.shares > 1].itertuples()
    words = choosing.VERDICTS
    return {(r.cipher, r.setting): words[reason] for r, reason in zip(rows, reasons, strict=True)}


def fitting(**changes):
    return {cipher for (cipher, _), verdict in verdicts(**changes).items() if verdict == "fits"}


RICH = {"cycles": "1,000,000", "masks": "10,000", "ram": 128, "flash": 64}


def test_a_scheme_is_as_weak_as_its_weakest_gadget():
    assert fitting(**RICH, demand="withstand glitches", probes=2) == {"aes-roche-prouff-star"}
    assert fitting(**RICH, demand="withstand glitches", probes=3) == set()
    assert verdicts(**RICH, probes=3)["aes-roche-prouff", "order=3"] == "too few probes"
    assert stored("aes-roche-prouff", {"order": 3}).probes_limit == "affine layer"


def test_masks_made_beforehand_take_ram():
    small, packed = RICH | {"ram": 2}, ("aes-packed", "order=3, n_secrets=4")
    assert verdicts(**small)[packed] == "fits"
    ahead = verdicts(**small, counted="masks made beforehand")
    assert ahead[packed] == "too much RAM"
    assert {cipher for (cipher, _), word in ahead.items() if word == "fits"} == {
        "chacha20-biryukov"
    }


def test_undecided_is_neither_a_fit_nor_too_few_probes():
    found = verdicts(probes=3)
    assert found["aes-switching", "order=3"] == "undecided"
    assert found["aes-switching", "order=2"] == "too few probes"


def test_the_budget_does_what_the_chapter_says():
    assert fitting(demand="withstand glitches") == {"aes-roche-prouff"}
    assert fitting(cycles="3,000") == {"chacha20-biryukov", "chacha20-refreshed"}
    ahead = {"cycles": "3,000", "counted": "masks made beforehand", "masks": "10,000", "probes": 2}
    assert fitting(**ahead) == {"aes-precomputed"}
    assert fitting(**ahead, ram=2) == fitting(**ahead, flash=12) == set()
