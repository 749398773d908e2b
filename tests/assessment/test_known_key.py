"""What an attack ranks its guesses against, and what it refuses."""

import numpy as np
import pytest

import mask_kernels as mk
from mask_kernels.assessment import CPAAccumulator

KEY, STALE = bytes(range(16)), b"\xff" * 16
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def honest(rng):
    plaintexts = rng.integers(256, size=(200, 16), dtype=np.uint8)
    samples = rng.normal(mk.hamming_weight()[mk.aes_intermediate(plaintexts, KEY)])
    ciphertexts = mk.cipher("aes-unmasked").encrypt(KEY, plaintexts)
    return mk.Traces(samples, plaintexts=plaintexts, ciphertexts=ciphertexts, keys=KEY)


def test_no_key_is_named_where_it_changes(honest):
    keys = honest.keys.copy()
    keys[100:, 3] ^= 1
    mixed = honest.with_metadata(keys=keys)
    templates = mk.fit_templates(
        honest, mk.aes_intermediate(honest.plaintexts, KEY)[:, 3] % 2, points=[3]
    )
    first, second = (CPAAccumulator().update(half) for half in (mixed[:100], mixed[100:]))
    for attack in (
        lambda: mk.cpa(mixed),
        lambda: mk.cpa(mixed, key=KEY),
        lambda: mk.cpa(mixed, intermediate="last-round", key_bytes=0),
        lambda: templates.attack(mixed, byte=3, classes=np.arange(256) % 2),
        lambda: first.update(mixed[100:]),
        lambda: first.merge(second),
    ):
        with pytest.raises(ValueError, match="key changes"):
            attack()
    assert first.n_traces == 100 and mk.cpa(mixed, key_bytes=[0, 9]).ranks.tolist() == [1, 1]


def test_the_ciphertexts_overrule_a_stale_key(honest):
    stale = honest.with_metadata(keys=STALE)
    with pytest.warns(UserWarning, match="does not give the stored ciphertexts.*found does"):
        assert "16 of 16 bytes ranked first" in mk.cpa(stale).summary
    with pytest.warns(UserWarning, match="does not count as known"):
        assert "known key" not in mk.cpa(stale, key_bytes=0).summary
    assert "0 of 16 bytes" in mk.cpa(stale, key=STALE).summary


def test_placeholders_and_decryption_contradict_nothing(honest):
    swapped = {"plaintexts": honest.ciphertexts, "ciphertexts": honest.plaintexts}
    for fields in (swapped, {"ciphertexts": honest.plaintexts}, {"ciphertexts": 0 * honest.keys}):
        assert "known key" in mk.cpa(honest.with_metadata(**fields)).summary


def test_templates_pick_no_points_in_noise_and_attack_byte_0(honest, rng):
    weights = mk.hamming_weight().astype(int)
    labels = weights[mk.aes_intermediate(honest.plaintexts, KEY)[:, 0]].clip(2, 6)
    for _ in range(50):
        with pytest.raises(ValueError, match="any points would be noise"):
            mk.fit_templates(rng.normal(size=(200, 30)), labels)
    attack = mk.fit_templates(honest, labels, points=1).attack(honest, classes=weights.clip(2, 6))
    assert (attack.key_bytes, attack.key) == ((0,), KEY[:1])
