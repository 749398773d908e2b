from functools import cache, partial

import numpy as np
import pytest

import mask_kernels as mk
from mask_kernels import avr
from mask_kernels.gadgets import aes, boolean, inner_product
from mask_kernels.information import hamming_weight
from mask_kernels.papers.inner_product import cycles

pytestmark = pytest.mark.filterwarnings("ignore:multiplication=2")

KEY, PLAINTEXT = bytes(range(16)), bytes(range(0, 256, 17))
TAPE = np.random.default_rng(0).bytes(2_000_000)
INVERSES = {
    "inner_product_1": inner_product.inverse,
    "inner_product_2": inner_product.inverse_without_refresh,
    "rivain_prouff": lambda x, rand, L: boolean.rivain_prouff_inverse(x, rand),
    "quadratic_chain": lambda x, rand, L: boolean.quadratic_chain_inverse(x, rand),
}
each_scheme = pytest.mark.parametrize("scheme", INVERSES)
each_size = pytest.mark.parametrize("n_shares", [2, 3])


@cache
def built(scheme, n_shares):
    _, name, parameters = cycles._SCHEMES[scheme]
    return avr.build(name, assembly=True, order=n_shares - 1, **parameters)


def kernel(scheme, n_shares, tape=None):
    _, name, parameters = cycles._SCHEMES[scheme]
    return mk.cipher(name, order=n_shares - 1, tape=tape, **parameters)


@each_scheme
@each_size
def test_it_gives_the_python_gadgets_shares_in_the_stored_time(scheme, n_shares):
    run = built(scheme, n_shares).run(KEY, PLAINTEXT, TAPE)
    L, rand = kernel(scheme, n_shares).encoding.L, mk.Randomness(tape=TAPE[:10_000])
    shares = aes.encrypt(KEY, PLAINTEXT, rand, L, partial(INVERSES[scheme], L=L))
    assert run.output.hex() == "69c4e0d86a7b0430d8cdb78070b4c55a"
    assert list(run.output_shares) == [int(share) for byte in shares for share in byte]
    assert run.random_bytes + run.parts["sharing"].random_bytes == rand.n_drawn

    stored = cycles._counts("assembly", False).set_index(["scheme", "n_shares"])
    stored = stored.loc[scheme, n_shares]
    fresh = (run.cycles, run.parts["inversion"].cycles / 200, run.random_bytes)
    assert fresh == (stored.aes, stored.inversion, stored.random_bytes), cycles.RUN.command


@each_scheme
@each_size
def test_every_input_and_tape_takes_one_path(scheme, n_shares):
    # Zeros are the one special case of a product by logarithms.
    few_values = bytes(byte % 2 for byte in TAPE[:50_000])
    plaintexts = [KEY, PLAINTEXT, *(TAPE[at : at + 16] for at in range(0, 64, 16))]
    paths = set()
    for tape in (TAPE[:50_000], bytes(50_000), few_values):
        runs = built(scheme, n_shares).run_many(KEY, plaintexts, tape)
        expected = kernel(scheme, n_shares, tape).encrypt_to_shares(KEY, b"".join(plaintexts))
        assert b"".join(run.output_shares for run in runs) == expected.tobytes()
        paths |= {(run.path, run.cycles) for run in runs}
    assert len(paths) == 1


@each_scheme
def test_no_value_leaks_unless_the_gadgets_lose_their_masks(scheme):
    n_traces, rng = 200, np.random.default_rng(1)
    groups = np.arange(n_traces) % 2
    # The fixed input makes the S-box's input zero, which leaks the most.
    plaintexts = [rng.bytes(16) if group else KEY for group in groups]
    per_block = kernel(scheme, 2).random_bytes_per_block
    tape = np.frombuffer(TAPE, np.uint8, n_traces * per_block).reshape(n_traces, -1).copy()

    def largest_t():
        runs = built(scheme, 2).run_many(KEY, plaintexts, tape.tobytes(), watch="sbox")
        values = np.array([list(run.values) for run in runs])
        noise = rng.normal(0, 0.1, values.shape)
        return np.abs(mk.ttest(hamming_weight()[values] + noise, groups).t).max()

    assert largest_t() < 4.5
    # The inputs are still shared.
    tape[:, 32:] = 0
    assert largest_t() > 10


def test_another_l_works_and_another_cipher_is_refused():
    run = avr.build("aes-inner-product", assembly=True, L=[1, 255, 1]).run(KEY, PLAINTEXT, TAPE)
    cipher = mk.cipher("aes-inner-product", L=[1, 255, 1], tape=TAPE)
    assert run.output_shares == cipher.encrypt_to_shares(KEY, PLAINTEXT).tobytes()
    with pytest.raises(ValueError, match=r"orders 1 and 2 of .* with 4 shares"):
        avr.build("aes-rivain-prouff", assembly=True, order=3)


@pytest.mark.parametrize(("curve", "n_shares"), list(zip(cycles._CURVES, (5, 2, 3), strict=True)))
def test_a_sample_of_the_stored_c_is_todays(curve, n_shares):
    stored = cycles._counts("c", False).to_dict("records")
    assert cycles._in_c(curve, n_shares) in stored, cycles.RUN.command
