"""The one registry of schemes, for the host, the firmware and the comparison."""

import inspect
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, overload

from .._checks import one_of
from ._masks import MaskSupply

if TYPE_CHECKING:
    from ._aes import MaskedAES
    from ._precomputed import PrecomputedAES
    from ._scheme import MaskedCipher, Scheme
    from ._shuffled import ShuffledAES

# The module whose `SCHEMES` has each name. It is loaded, with its kernel, when first used.
_MODULES = {
    "aes-unmasked": "._inner_product",
    "aes-rivain-prouff": "._inner_product",
    "aes-quadratic-chain": "._inner_product",
    "aes-kim-hong-lim": "._mpc",
    "aes-switching": "._mpc",
    "aes-inner-product": "._inner_product",
    "aes-roche-prouff": "._mpc",
    "aes-roche-prouff-star": "._mpc",
    "aes-packed": "._mpc",
    "aes-shuffled": "._shuffled",
    "aes-precomputed": "._precomputed",
    "chacha20-unmasked": "._chacha",
    "chacha20-biryukov": "._chacha",
    "chacha20-threshold": "._chacha",
    "chacha20-threshold-optimized": "._chacha",
    "chacha20-refreshed": "._chacha",
}


def list_ciphers() -> list[str]:
    """The names that `cipher` takes."""
    return list(_MODULES)


def scheme_named(name: str) -> "Scheme":
    """For a name of `list_ciphers`."""
    return import_module(_MODULES[name], __package__).SCHEMES[name]


@overload
def cipher(name: Literal["aes-shuffled"], **parameters: Any) -> "ShuffledAES": ...
@overload
def cipher(name: Literal["aes-precomputed"], **parameters: Any) -> "PrecomputedAES": ...
@overload
def cipher(
    name: Literal["aes-rivain-prouff", "aes-inner-product"], **parameters: Any
) -> "MaskedAES": ...
@overload
def cipher(name: str, **parameters: Any) -> "MaskedCipher": ...
def cipher(
    name: str, *, seed: int | None = None, tape: Any = None, **parameters: Any
) -> "MaskedCipher":
    """A masked cipher. Most take the parameter `order`; the manual lists the others.

    Masks come from ChaCha20, keyed by `seed` or else by the operating system, or are read from
    `tape` (bytes), each once.

    >>> aes = cipher("aes-rivain-prouff", order=2, seed=0)
    >>> aes.encrypt(bytes(16), bytes(16)).hex()
    '66e94bd4ef8a2c3b884cfa59ca342b2e'
    >>> aes.random_bytes_drawn
    3664
    """
    name = checked_name(name, parameters, ("seed", "tape"))
    return scheme_named(name).make(name, MaskSupply(seed, tape), **parameters)


def checked_name(name: str, parameters: dict[str, Any], options: tuple[str, ...]) -> str:
    """The name of a cipher that has these `parameters`. The error also lists the `options`."""
    name = one_of(name, "The cipher's name", _MODULES)
    _name, _masks, *accepted = inspect.signature(scheme_named(name).make).parameters
    if unknown := parameters.keys() - set(accepted):
        raise TypeError(
            f"{name} has no parameter {min(unknown)!r}. "
            f"It takes {', '.join([*accepted, *options[:-1]])} and {options[-1]}."
        )
    return name
