"""What is remembered of one image's instructions must hold at any address of another."""

from mask_kernels._emulation import _decode
from mask_kernels._emulation._decode import _decoded

ADD, BRANCH, IT_EQ, CALL = map(bytes.fromhex, ["4018", "10e0", "08bf", "00f010f8"])


def test_an_instruction_is_the_same_whether_or_not_it_was_met_before(monkeypatch):
    codes = [ADD, BRANCH, CALL, IT_EQ + ADD, IT_EQ + BRANCH, ADD + BRANCH]
    cases = [(code, address, "cortex-m4") for address in (0x100, 0x2002) for code in codes]
    remembered = [_decoded(*case) for case in cases]
    for case, found in zip(cases, remembered, strict=True):
        monkeypatch.setattr(_decode, "_KNOWN", {})
        assert _decoded(*case) == found
    assert [found[0].text for found in remembered[6:10]] == [
        "adds r0, r0, r1",
        "b #0x2026",
        "bl #0x2026",
        "addeq r0, r0, r1",
    ]
