import pytest

from mask_kernels.images import build

# The stack's top holds no secret, and clears the bus and the registers between the shares.
_CLEAR = "ldr r2, [sp]; str r2, [sp]; movs r2, #0; movs r3, #0; cmp r2, r3; mov r12, r2"
_COPY = (
    "; ".join(f"{_CLEAR}; ldr r2, [r1, #{at}]; str r2, [r0, #{at}]" for at in (0, 4))
    + f"; {_CLEAR}"
)


@pytest.fixture(scope="session")
def boolean():
    return build("aes-rivain-prouff", "stm32f3", order=1)


@pytest.fixture
def assembled(tmp_path):
    """Call it with the lines of a gadget on one two-share word. r1 points at the shares.

    They are followed by a copy of the input to the output, which leaks nothing.
    """

    def assemble(*lines, name="planted.S", copies=True):
        head = ".syntax unified; .thumb; .global gadget; .type gadget, %function; gadget:"
        (tmp_path / name).write_text("\n".join([head, *lines, _COPY * copies, "bx lr\n"]))
        return build(tmp_path / name, "stm32f3", inputs=1, n_shares=2, randoms=0)

    return assemble
