import numpy as np
import pytest

import mask_kernels as mk
from mask_kernels import avr
from mask_kernels.images._program import Recipe

KEY, PLAINTEXT = bytes(range(16)), bytes(range(0, 256, 17))
TAPE = np.random.default_rng(0).bytes(10_000)


def small(body, ahead=""):
    """A program whose run is `body`, with one byte in and one out, both called `byte`."""
    source = f"""
        #include "program.h"
        static volatile uint8_t byte;
        {ahead}
        void program_share(mask_source *m, const uint8_t *k, const uint8_t *in) {{ byte = *in; }}
        void program_run(void) {{ {body} }}
        void program_unmask(uint8_t *output) {{ *output = byte; }}
        const uint8_t *program_output_shares(void) {{ return 0; }}"""
    files = {"made/small.c": source.encode()}
    shape = {"n_shares": 1, "windows": ("all",), "input_bits": b"\xff", "output_bytes": 1}
    return avr.build(Recipe(scheme="small", parameters={}, most_cycles=10**4, files=files, **shape))


def test_a_cipher_gives_the_kernels_shares_and_draws_as_much():
    run = avr.build("aes-rivain-prouff", order=2).run(KEY, PLAINTEXT, TAPE)
    kernel = mk.cipher("aes-rivain-prouff", order=2, tape=TAPE)
    assert run.output.hex() == "69c4e0d86a7b0430d8cdb78070b4c55a"
    assert run.output_shares == kernel.encrypt_to_shares(KEY, PLAINTEXT).tobytes()
    assert run.random_bytes + run.parts["sharing"].random_bytes == kernel.random_bytes_drawn
    assert (run.parts["round"].count, run.parts["sbox"].count) == (10, 160)
    assert run.priced(10) == run.cycles + 10 * 200 * 18


def test_a_cipher_that_draws_words_reads_the_same_tape():
    key, nonce = bytes(range(32)), PLAINTEXT[:12]
    run = avr.build("chacha20-threshold").run(key, bytes(4) + nonce, TAPE)
    kernel = mk.cipher("chacha20-threshold", tape=TAPE)
    assert run.output_shares == kernel.encrypt_to_shares(key, bytes(64), nonce=nonce).tobytes()


def test_bad_arguments_are_explained():
    with pytest.raises(ValueError, match="plaintext must have 1 bytes; got 2"):
        small("").run(b"", b"12")
    with pytest.raises(TypeError, match="leave out mask_values"):
        avr.build("aes-rivain-prouff", mask_values=range(16, 256))
    with pytest.raises(TypeError, match=r"such as \['-O3'\]"):
        avr.build("aes-unmasked", flags="-O3")


def test_cycles_are_the_data_sheets_and_marks_are_free():
    # Call and return take four each, a multiplication two, and a load from flash three.
    body = 'window_open(WINDOW_SBOX); asm volatile("nop\\n mul r2, r2\\n clr r1\\n lpm");'
    run = small(body + "window_close(WINDOW_SBOX);").run(b"", b"\0")
    assert (run.parts["sbox"].cycles, run.cycles) == (7, 15)


def test_a_random_byte_costs_one_load():
    run = small("byte = draw_mask(0);").run(b"", b"\0", b"\x2a")
    assert (run.output, run.random_bytes, run.cycles) == (b"\x2a", 1, 8 + 2 + 2)


def test_the_path_shows_a_branch_that_the_clock_does_not():
    skip = 'asm volatile("sbrc %0, 0\\n nop" : : "r"(byte));'
    even, also_even, odd = small(skip).run_many(b"", [b"\0", b"\2", b"\1"], b"")
    assert even.cycles == odd.cycles
    assert even.path == also_even.path != odd.path


def test_ram_includes_the_deepest_stack():
    shallow, deep = (
        small(f"volatile uint8_t frame[{n}]; frame[byte] = 1;").run(b"", b"\0") for n in (100, 1100)
    )
    assert deep.ram_bytes - shallow.ram_bytes == 1000
    assert 100 < shallow.ram_bytes < 130


@pytest.mark.parametrize(
    ("body", "ahead", "memory", "least"),
    [
        ('asm volatile(".rept 70000\\n nop\\n .endr");', "", "flash", 140_000),
        ("large[byte] = 1;", "volatile uint8_t large[5000];", "RAM", 5000),
        ("volatile uint8_t frame[4090]; frame[byte] = 1;", "", "RAM", 4097),
    ],
)
def test_what_does_not_fit_is_reported(body, ahead, memory, least):
    with pytest.raises(avr.DoesNotFit, match=f"bytes of {memory}, and the ATmega644P") as misfit:
        small(body, ahead).run(b"", b"\0")
    assert misfit.value.memory == memory
    assert least <= misfit.value.needed < least + 500


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("byte = draw_mask(0);", "end of its tape"),
        ("for (;;);", "taken to hang"),
        ("window_open(WINDOW_SBOX);", "did not close"),
        ('asm volatile("jmp 0xF000");', "crashed"),
        ("void absent(void); absent();", "undefined reference"),
    ],
)
def test_a_faulty_program_is_named(body, complaint):
    with pytest.raises(ValueError, match=complaint):
        small(body).run(b"", b"\0")


def test_a_missing_tool_names_the_packages(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(FileNotFoundError, match="gcc-avr, avr-libc, libsimavr-dev"):
        avr.build("aes-unmasked")
