"""The gadgets that several schemes are made of, recorded for the verifier."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..circuits import Circuit
from ..gadgets import aes, boolean


class Gadget(NamedTuple):
    """A part of a cipher. Its title names the field or the words, if smaller than the cipher's."""

    title: str
    circuit: Circuit
    #: A gadget that passes a share on unmasked, as a linear map does, need only be NI.
    is_sharewise: bool = False
    secrets: range | None = None


def recorded(title: str, gadget: Callable[..., Any], *inputs: Any, **shape: Any) -> Gadget:
    return Gadget(title, Circuit.record(gadget, *inputs, **shape))


def sharewise(title: str, gadget: Callable[..., Any], *inputs: Any, **shape: Any) -> Gadget:
    return Gadget(title, Circuit.record(gadget, *inputs, **shape), is_sharewise=True)


def isw_product(n: int, field: int) -> Gadget:
    return recorded("ISW product", boolean.isw_multiply, n_shares=n, field=field)


def linear_sum(encoding: Any) -> Gadget:
    """AddRoundKey and MixColumns are made of this."""
    return sharewise("sum", lambda a, b: aes.add([share * 2 for share in a], b), encoding=encoding)


def boolean_layers(n: int) -> list[Gadget]:
    power = sharewise("power", boolean.power, n_shares=n, field=256, exponent=2)
    encoding = power.circuit.inputs[0].encoding
    return [power, sharewise("affine layer", aes.affine, encoding=encoding), linear_sum(encoding)]


def isw_gadgets(cipher: Any, field: int = 256) -> list[Gadget]:
    """Of an AES that inverts by ISW products and pairwise refreshes in `field`."""
    n = cipher.n_shares
    refresh = recorded("refresh", boolean.pairwise_refresh, n_shares=n, field=field)
    return [isw_product(n, field), refresh, *boolean_layers(n)]
