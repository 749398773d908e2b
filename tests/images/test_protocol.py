import pytest
from hypothesis import given, strategies as st

from mask_kernels.images._protocol import BadFrame, Firmware, NoAnswer, Refusal, frame_of

KEY = bytes.fromhex("2b7e151628aed2a6abf7158809cf4f3c")
OK = frame_of(b"e\x01\x00")


def answering(*pieces):
    left = list(pieces)

    def receive():
        if not left:
            raise NoAnswer
        return left.pop(0)

    return Firmware(lambda *request: None, receive)


@pytest.mark.parametrize(
    ("message", "wire"),
    [
        # Observed with ChipWhisperer's own classes.
        (b"\x01\x02\x10" + KEY, "15010210" + KEY.hex() + "2400"),
        (b"\x01\x01\x10" + bytes(range(16)), "0401011011" + bytes(range(1, 16)).hex() + "d600"),
        (b"e\x01\x00", "03650102eb00"),
    ],
)
def test_frames_are_those_of_simpleserial(message, wire):
    assert frame_of(message).hex() == wire


@given(st.binary(max_size=112), st.integers(0, 130))
def test_a_reply_arrives_whole_however_it_is_split(payload, cut):
    wire = frame_of(b"r" + bytes([len(payload)]) + payload) + OK
    assert answering(wire[:cut], wire[cut:]).run(b"") == payload


def test_no_flipped_bit_passes_for_a_reply():
    wire = frame_of(b"r\x10" + bytes(range(16))) + OK
    for bit in range(8 * len(wire)):
        damaged = bytearray(wire)
        damaged[bit // 8] ^= 1 << bit % 8
        with pytest.raises((BadFrame, NoAnswer)):
            answering(bytes(damaged)).run(b"")


def test_an_error_status_is_not_dropped():
    with pytest.raises(Refusal, match="no seed"):
        answering(frame_of(b"e\x01\x10")).run(b"")
