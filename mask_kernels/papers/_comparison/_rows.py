"""One cipher's row: built, emulated, verified and tested in the same way as every other."""

from importlib.metadata import version
from typing import Any

from ...campaigns import campaign
from ...ciphers import cipher
from ...images import Image, build
from ._proofs import withstood

# The one target that holds every cipher, and the papers' own.
_TARGET = "stm32f4"
_N_TRACES, _SEED = 50_000, 0
_ORDERS = (1, 2, 3)
_BY_ORDER = (
    "aes-rivain-prouff",
    "aes-quadratic-chain",
    "aes-kim-hong-lim",
    "aes-switching",
    "aes-inner-product",
    "aes-roche-prouff",
    "aes-roche-prouff-star",
)
_CHACHA = ("unmasked", "biryukov", "threshold", "threshold-optimized", "refreshed")

SETTINGS: list[tuple[str, dict[str, int]]] = [
    ("aes-unmasked", {}),
    *((name, {"order": order}) for name in _BY_ORDER for order in _ORDERS),
    *(("aes-packed", {"order": order, "n_secrets": 4}) for order in _ORDERS),
    *(("aes-shuffled", {"order": order, "width": 4}) for order in _ORDERS),
    # A campaign at 27 shares would take hours.
    *(("aes-precomputed", {"expansions": expansions}) for expansions in (1, 2)),
    *((f"chacha20-{adder}", {}) for adder in _CHACHA),
]


def row(name: str, parameters: dict[str, Any]) -> dict[str, Any]:
    image = build(name, _TARGET, **parameters)
    return {
        "cipher": name,
        "setting": ", ".join(f"{key}={value}" for key, value in parameters.items()),
        "shares": image.n_shares,
        "block_bytes": 16 if name.startswith("aes") else 64,
        **costs(image),
        "random_bytes": cipher(name, **parameters).random_bytes_per_block,
        **withstood(name, parameters),
        **_tested(image, "values", "value"),
        **_tested(image, "transitions", None),
    }


def provenance() -> dict[str, Any]:
    packages = ("mask-kernels", "ziglang", "unicorn")
    versions = {package: version(package) for package in packages}
    return {"target": _TARGET, "n_traces": _N_TRACES, "seed": _SEED, "versions": versions}


def costs(image: Image) -> dict[str, int]:
    """`cycles` are those under the trigger. The total adds the making of masks, and the reply."""
    from ..._emulation._emulator import profile

    run = profile(image, "all")
    return {
        "cycles": run.cycles,
        "total_cycles": run.run_cycles,
        "flash_bytes": image.flash_bytes,
        # The buffer takes what room there is, and a cipher runs with a smaller one too.
        "ram_bytes": image.ram_bytes - image.mask_buffer_bytes,
        "buffer_bytes": image.mask_buffer_bytes,
    }


def _tested(image: Image, model: str, leakage: str | None) -> dict[str, Any]:
    window = "sbox" if "sbox" in image.windows else "quarter-round"
    run = campaign(image, _N_TRACES, window=window, leakage=leakage, max_order=1, seed=_SEED)
    test = run.ttest()
    return {f"t_{model}": round(float(test.max_t), 1), f"{model}_leak": bool(test.leaks)}
