"""The bitsliced AES in two phases, on the host."""

import copy
import os
from operator import invert

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import mask_kernels as mk
from mask_kernels.ciphers._precomputed_layers import Layers
from mask_kernels.gadgets import bitsliced_aes
from mask_kernels.gadgets.compilers import precomputable

KEY, PLAINTEXT = bytes(range(16)), bytes(range(0, 256, 17))
CIPHERTEXT = bytes.fromhex("69c4e0d86a7b0430d8cdb78070b4c55a")
blocks = st.binary(min_size=16, max_size=16)


def precomputed(expansions=1, **masks):
    return mk.cipher("aes-precomputed", expansions=expansions, **masks)


@pytest.mark.parametrize("expansions", [1, 2, 3])
def test_fips_197_with_every_mask_drawn_before_the_plaintext(expansions):
    aes = precomputed(expansions, seed=0)
    ready = aes.precompute(KEY)
    phases = precomputable(bitsliced_aes.circuit(), expansions)
    counted = 2 * (phases.precomputation.count().randoms + 96 * 3**expansions)
    assert aes.random_bytes_drawn == aes.random_bytes_per_block == counted
    assert ready.encrypt(PLAINTEXT) == CIPHERTEXT
    assert aes.random_bytes_drawn == counted


@settings(max_examples=20)
@given(blocks, blocks)
def test_it_is_the_unmasked_aes(key, plaintext):
    expected = mk.cipher("aes-unmasked").encrypt(key, plaintext)
    assert precomputed().encrypt(key, plaintext) == expected


def random_tape(n_bytes):
    return np.frombuffer(np.random.default_rng(0).bytes(n_bytes), np.uint8)


def test_kernel_and_gadgets_give_the_same_shares_on_one_tape():
    tape = random_tape(precomputed().random_bytes_per_block)
    masks, gadget_masks = np.split(tape.view("<u2"), [96 * 3])
    masks = masks.reshape(96, 3)
    plain = [*bitsliced_aes.round_keys(KEY), *bitsliced_aes.to_slices([*PLAINTEXT])]
    shares = np.column_stack([masks, plain ^ np.bitwise_xor.reduce(masks, axis=1)])
    whole = precomputable(bitsliced_aes.circuit()).circuit
    outputs = whole.evaluate(shares=list(shares), tape=gadget_masks, wires=False).outputs
    expected = bitsliced_aes.from_slices(np.vstack(outputs).T).T
    kernel = precomputed(tape=tape).encrypt_to_shares(KEY, PLAINTEXT)
    np.testing.assert_array_equal(kernel, expected)


@pytest.mark.parametrize("expansions", [2, 3])
def test_kernel_and_gadgets_store_the_same_words_after_more_expansions(expansions):
    """The whole cipher would take Python minutes, so a layer with each kind of gate stands in."""

    def layer(*ports):
        x, y, *others = (word for (word,) in ports[:8])
        return [
            [word] for word in (~((x * y) ^ x) * (y >> 1), others[0] << 1, *map(invert, others))
        ]

    def first_steps(*ports):
        return recorded(*([ports[8 + k][0] ^ ports[k][0]] for k in range(8)))

    recorded = mk.Circuit.record(layer, 8, 1, field=bitsliced_aes.WORDS)
    start = mk.Circuit.record(first_steps, 16, 1, field=bitsliced_aes.WORDS)
    early, n = precomputable(start, expansions).precomputation, 3**expansions
    tape = random_tape(precomputed(expansions).random_bytes_per_block)
    masks, gadget_masks, _ = np.split(tape.view("<u2"), np.cumsum([96 * n, early.count().randoms]))
    shares = [*masks.reshape(96, n)[:8], *masks.reshape(96, n)[88:]]
    (expected,) = early.evaluate(shares=shares, tape=gadget_masks, wires=False).outputs[-1]

    aes = precomputed(expansions, tape=tape)
    aes._layers = Layers((recorded, *bitsliced_aes.layer_circuits()[1:]))
    stored = aes.precompute(KEY)._words[0, 88 + 16 * n :]
    np.testing.assert_array_equal(stored[: 8 * n], expected)


def test_the_masks_of_the_result_are_the_same_for_any_plaintext_and_key():
    first, second = (
        precomputed(seed=0).encrypt_to_shares(key, plaintext)
        for key, plaintext in ((KEY, PLAINTEXT), (PLAINTEXT, KEY))
    )
    np.testing.assert_array_equal(first[:, :-1], second[:, :-1])
    assert (first[:, -1] != second[:, -1]).sum() > 12


def test_each_share_is_uniform_and_a_dead_generator_is_caught():
    def largest_bias(aes):
        shares = aes.encrypt_to_shares(KEY, np.zeros((200, 16), np.uint8))
        return np.abs(np.unpackbits(shares, axis=1).mean(axis=0) - 0.5).max()

    tape = random_tape(200 * precomputed().random_bytes_per_block)
    assert largest_bias(precomputed(tape=tape)) < 0.16
    assert largest_bias(precomputed(tape=tape & 0)) == 0.5


def test_shares_depend_on_neither_threads_nor_batching_nor_the_cut():
    plaintexts = np.zeros((160, 16), np.uint8)
    whole = precomputed(seed=1).encrypt_to_shares(KEY, plaintexts, n_threads=1)
    aes = precomputed(seed=1)
    first, rest = aes.precompute(KEY), aes.precompute(KEY, 159, n_threads=2)
    parts = [first.encrypt_to_shares(plaintexts[:1])]
    parts += [rest.encrypt_to_shares(part) for part in np.split(plaintexts[1:], [7])]
    np.testing.assert_array_equal(np.vstack(parts), whole)
    assert len({block.tobytes() for block in whole}) == 160


def test_a_precomputation_is_good_for_one_block_and_is_then_wiped():
    ready = precomputed().precompute(KEY)
    with pytest.raises(ValueError, match="has 1 left, not 2"):
        ready.encrypt(2 * PLAINTEXT)
    with pytest.raises(ValueError, match="16"):
        ready.encrypt(PLAINTEXT[:15])
    with pytest.raises(TypeError, match="used twice"):
        copy.deepcopy(ready)
    assert ready.encrypt(PLAINTEXT) == CIPHERTEXT
    assert not ready._words.any()
    with pytest.raises(ValueError, match="is spent"):
        ready.encrypt(PLAINTEXT)


def test_a_forked_process_may_not_spend_its_parents(monkeypatch):
    ready, parent = precomputed().precompute(KEY), os.getpid()
    with monkeypatch.context() as patch, pytest.raises(ValueError, match="another process"):
        patch.setattr(os, "getpid", lambda: parent + 1)
        ready.encrypt(PLAINTEXT)
    assert ready.n_left == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: precomputed(4), "expansions"),
        (lambda: precomputed().precompute(bytes(32)), "16 bytes"),
        (lambda: precomputed().precompute(KEY, 10**7), "n_blocks"),
        (lambda: precomputed(tape=bytes(1000)).precompute(KEY), "110,130"),
    ],
)
def test_a_bad_request_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("n_threads", [1, 2])
def test_ctrl_c_stops_a_long_precomputation(seconds_to_stop, n_threads):
    aes = precomputed(3, seed=0)
    assert aes.random_bytes_per_block > 50e6
    assert seconds_to_stop(lambda: aes.precompute(KEY, 1000, n_threads=n_threads), after=0.1) < 1


@pytest.mark.parametrize("source", ["seed", "tape"])
def test_a_precomputation_stops_in_the_middle_of_a_block(source, monkeypatch):
    n_bytes = precomputed(2).random_bytes_per_block
    aes = precomputed(2, **{source: 0 if source == "seed" else bytes(n_bytes)})
    masks = aes._masks.set_aside(1, n_bytes)

    def press_ctrl_c(_n_bytes):
        raise KeyboardInterrupt

    monkeypatch.setattr(aes, "_each_job", lambda work, *_: work(slice(0, 1), masks, press_ctrl_c))
    with pytest.raises(KeyboardInterrupt):
        aes.precompute(KEY)
