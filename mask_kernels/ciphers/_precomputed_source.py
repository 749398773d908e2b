"""The layers of the AES with precomputation, as C for a chip."""

from ..circuits import Circuit
from ..gadgets import bitsliced_aes
from ._precomputed_layers import STATE_WORDS, Kind, Layers, Row
from ._scheme import c_constant

_HEAD = """\
/* Made from the circuits of mask_kernels/gadgets/bitsliced_aes.py. */
#include "aes_precomputed.h"
#include "config.h"
#include "window.h"

__attribute__((noinline)) static share multiply(share a, share b, const word *stored)
{
    return online_multiply(a, b, stored, N_SHARES);
}
"""
_TAIL = """
const word *online_layer(const precomputed_aes *aes, int which, word *state, const word *stored)
{
    (void)aes;
    if (which == SUB_BYTES)
        return sub_bytes(state, stored);
    return which == SHIFT_ROWS ? shift_rows(state, stored) : mix_columns(state, stored);
}
"""


def layers_in_c(layers: Layers) -> str:
    """Each layer twice: as a table for the precomputation, and as code for the online phase."""
    source = _HEAD + c_constant("uint8_t key_schedule_sbox[]", bitsliced_aes.sbox_table())
    listed = []
    for circuit, rows in zip(layers.circuits, layers.rows, strict=True):
        table = "".join(f"    {{{', '.join(str(int(n)) for n in row)}}},\n" for row in rows)
        source += f"\nstatic const gate {circuit.name}_gates[] = {{\n{table}}};\n"
        source += _online(circuit, rows)
        listed.append(f"{{{circuit.name}_gates, {len(rows)}}}")
    return f"{source}\nconst layer aes_layers[] = {{{', '.join(listed)}}};\n{_TAIL}"


def _online(circuit: Circuit, rows: list[Row]) -> str:
    lines, n_products = [], 0
    for wire, gate in enumerate(circuit.gates):
        x, *others = (f"w{operand}" for operand in gate.operands or (wire,))
        row = rows[wire - STATE_WORDS] if gate.operands else None
        if row is None:
            value = f"opaque(state[{wire}])"
        elif row.kind == Kind.MULTIPLY:
            value = f"multiply({x}, {others[0]}, stored + {4 * n_products} * N_SHARES)"
            n_products += 1
        elif row.kind == Kind.LINEAR:
            value = f"word_linear({x}, {row.rotation}, {row.kept:#06x})"
        else:
            value = f"share_add({x}, {others[0] if others else '0xffff'})"
        line = f"share w{wire} = {value}; /* {gate.name} */"
        if row and row.kind == Kind.MULTIPLY and n_products == 1:
            lines += ["window_open(WINDOW_GADGET);", line, "window_close(WINDOW_GADGET);"]
        else:
            lines.append(line)
    lines += [f"state[{k}] = (word)w{wire};" for k, wire in enumerate(circuit.output_wires)]
    lines.append(f"return stored + {4 * n_products} * N_SHARES;")
    body = "".join(f"    {line}\n" for line in lines)
    return f"\nstatic const word *{circuit.name}(word *state, const word *stored)\n{{\n{body}}}\n"
