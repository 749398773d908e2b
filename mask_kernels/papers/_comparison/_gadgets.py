"""Every gadget that each cipher is made of, recorded for the verifier."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ...circuits import Circuit
from ...fields import GF
from ...gadgets import (
    aes,
    arx,
    boolean,
    compilers,
    inner_product,
    packed,
    polynomial,
    random_probing,
    switching,
)
from ...words import Words

record = Circuit.record


class Gadget(NamedTuple):
    """A part of a cipher. Its title names the field or the words, if smaller than the cipher's."""

    title: str
    circuit: Circuit
    #: A gadget that passes a share on unmasked, as a linear map does, need only be NI.
    is_sharewise: bool = False
    secrets: range | None = None


def gadgets_of(cipher: Any) -> list[Gadget]:
    """Those of a masked cipher, the non-linear ones first."""
    if cipher.name.startswith("chacha20"):
        return _chacha(cipher.name)
    if cipher.name == "aes-precomputed":
        return _precomputed(cipher.expansions)
    order, n = cipher.order, cipher.order + 1
    match cipher.name:
        case "aes-rivain-prouff" | "aes-shuffled":
            return [_isw(n, 256), _refresh(n, 256), *_boolean_layers(n)]
        case "aes-kim-hong-lim":
            return [_isw(n, 16), _refresh(n, 16), *_boolean_layers(n)]
        case "aes-quadratic-chain":
            cube = record(boolean.evaluate_quadratic, n_shares=n, field=4, h=[0, 1, 1, 1])
            return [Gadget("quadratic table in GF(4)", cube), _isw(n, 256), *_boolean_layers(n)]
        case "aes-switching":
            return [*_switching(n), *_boolean_layers(n)]
        case "aes-inner-product":
            return _inner_product(cipher.encoding)
        case "aes-roche-prouff":
            return _shamir(polynomial.multiply, polynomial.stable_sharing(order, 2 * order + 1))
        case "aes-roche-prouff-star":
            return _shamir(polynomial.multiply_star, polynomial.stable_sharing(order))
    assert cipher.name == "aes-packed", f"List the gadgets of {cipher.name} here."
    return _packed(packed.packing(order, cipher.n_secrets))


def _isw(n: int, field: int) -> Gadget:
    return Gadget("ISW product", record(boolean.isw_multiply, n_shares=n, field=field))


def _refresh(n: int, field: int) -> Gadget:
    return Gadget("refresh", record(boolean.pairwise_refresh, n_shares=n, field=field))


def _sharewise(title: str, gadget: Callable[..., Any], **shape: Any) -> Gadget:
    return Gadget(title, record(gadget, **shape), is_sharewise=True)


def _sum(encoding: Any) -> Gadget:
    """AddRoundKey and MixColumns are made of this."""
    return _sharewise("sum", lambda a, b: aes.add([share * 2 for share in a], b), encoding=encoding)


def _boolean_layers(n: int) -> list[Gadget]:
    power = _sharewise("power", boolean.power, n_shares=n, field=256, exponent=2)
    encoding = power.circuit.inputs[0].encoding
    return [power, _sharewise("affine layer", aes.affine, encoding=encoding), _sum(encoding)]


def _switching(n: int) -> list[Gadget]:
    inversion = record(switching.inverse_of_nonzero, n_shares=n, field=4)
    dirac = record(lambda a, b, rand: switching.dirac([a, b], rand), n_shares=n)
    return [
        # A multiplicative sharing cannot hide zero, which the Dirac function maps away.
        Gadget("inversion in GF(4)", inversion, secrets=range(1, 4)),
        Gadget("Dirac function of 2 bits", dirac),
    ]


def _inner_product(encoding: Any) -> list[Gadget]:
    return [
        Gadget("IPMult(1)", record(inner_product.multiply, encoding=encoding)),
        Gadget("refresh", record(inner_product.secure_refresh, encoding=encoding)),
        _sharewise("power", inner_product.square, encoding=encoding),
        _sharewise("affine layer", aes.affine, encoding=encoding),
        _sum(encoding),
    ]


def _shamir(multiply: Callable[..., Any], encoding: Any) -> list[Gadget]:
    return [
        Gadget("product", record(multiply, encoding=encoding)),
        Gadget("refresh", record(polynomial.refresh, encoding=encoding)),
        Gadget("affine layer", record(polynomial.affine, encoding=encoding)),
        _sharewise("power", polynomial.power, encoding=encoding, exponent=2),
        _sum(encoding),
    ]


def _packed(encoding: Any) -> list[Gadget]:
    single = packed.unpacked(encoding)
    singles = [single] * encoding.n_secrets

    def square(x: Any, rand: Any) -> Any:
        return packed.multiply(x, x, rand, encoding)

    def pack(*sharings: Any, rand: Any) -> Any:
        return packed.pack(sharings, rand, encoding)

    return [
        Gadget("product", record(packed.multiply, encoding=encoding)),
        Gadget("square", record(square, encoding=encoding)),
        Gadget("packing", record(pack, singles, outputs=encoding)),
        Gadget("unpacking", record(packed.unpack, encoding=encoding, outputs=singles)),
        Gadget("affine layer", record(polynomial.affine, encoding=single)),
        _sum(single),
    ]


def _precomputed(expansions: int) -> list[Gadget]:
    """On one bit of a word. The verifier counts the public share as a share like any other."""
    parts: Any = compilers.expanded_parts(random_probing.Parts(), GF(2), 3, expansions)
    public = record(random_probing.submultiply, 2, 3**expansions + 1, parts=parts)
    return [
        Gadget("product", parts.multiply),
        Gadget("terms with a public share", public, is_sharewise=True),
        Gadget("sum", parts.add),
        Gadget("copy", parts.copy),
        Gadget("refresh", parts.refresh),
        Gadget("refresh in advance", parts.prepare_linear),
    ]


def _chacha(name: str) -> list[Gadget]:
    adders: dict[str, Any] = {
        "chacha20-biryukov": arx.biryukov_add,
        "chacha20-threshold": arx.with_fresh_guard(arx.threshold_add),
        "chacha20-threshold-optimized": arx.with_fresh_guard(arx.optimized_add),
        "chacha20-refreshed": arx.refreshed_add,
    }
    shape: dict[str, Any] = {"n_shares": 2, "field": Words(4)}
    return [
        Gadget("adder of 4 bits", record(adders[name], **shape)),
        _sharewise("XOR and rotation", arx.xor_rotate, distance=1, **shape),
    ]
