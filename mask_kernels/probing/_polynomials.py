"""Show that a wire is always zero, by writing it as a polynomial in the sources.

The gates are substituted from the last to the first. A gadget's randoms then cancel before its
inputs are opened up, which keeps the polynomial small where working forwards would not.
"""

from collections import defaultdict

from ..circuits.gates import SOURCES, WIRINGS, Gate, coefficients
from ..fields import GF
from ._clock import Clock
from ._forms import sum_of
from ._system import System

# Pairs of a wire and its exponent, the latest wire first.
Monomial = tuple[tuple[int, int], ...]
Polynomial = dict[Monomial, int]

_MOST_TERMS = 500_000


class _OutOfReach(Exception):
    pass


def is_always_zero(system: System, wire: int, clock: Clock) -> bool:
    """True is a proof. False means that it is not, or that the algebra is out of reach."""
    try:
        return _Rewriter(system, clock).vanishes(wire)
    except _OutOfReach:
        return False


class _Rewriter:
    def __init__(self, system: System, clock: Clock) -> None:
        self._system, self._clock = system, clock
        # Bitwise gates treat all the bits of a word alike, so one bit stands for them.
        self._field = system.field if isinstance(system.field, GF) else GF(2)
        self._times = self._field.products.tolist()
        self._never_zero = {w for w, gate in enumerate(system.gates) if gate.op == "nonzero"}
        self._never_zero |= {wire for wire, values in system.values.items() if values[0] != 0}
        if not isinstance(system.field, GF):
            self._never_zero = set()

    def vanishes(self, root: int) -> bool:
        gates = self._system.gates
        # Each term waits at its latest gate; those with only sources left wait at -1.
        waiting: defaultdict[int, Polynomial] = defaultdict(dict)

        def add(monomial: Monomial, value: int) -> None:
            latest = next((wire for wire, _ in monomial if gates[wire].op not in SOURCES), -1)
            _add_term(waiting[latest], monomial, value)

        add(((root, 1),), 1)
        for wire in range(root, -1, -1):
            powers: dict[int, Polynomial] = {}
            for count, (monomial, value) in enumerate(waiting.pop(wire, {}).items()):
                exponent = dict(monomial)[wire]
                if exponent not in powers:
                    powers[exponent] = self._power(self._definition(gates[wire]), exponent)
                rest = tuple(factor for factor in monomial if factor[0] != wire)
                for factor, scale in powers[exponent].items():
                    add(self._merged(rest, factor), self._times[value][scale])
                if count % 64 == 0 or len(powers[exponent]) > 64:
                    self._watch(sum(map(len, waiting.values())))
        return not waiting[-1]

    def _watch(self, n_terms: int) -> None:
        self._clock.tick()
        if n_terms > _MOST_TERMS:
            raise _OutOfReach

    def _merged(self, left: Monomial, right: Monomial) -> Monomial:
        exponents = dict(left)
        period = self._field.size - 1
        for wire, exponent in right:
            exponents[wire] = (exponents.get(wire, 0) + exponent - 1) % period + 1
            if exponents[wire] == period and wire in self._never_zero:
                del exponents[wire]
        return tuple(sorted(exponents.items(), reverse=True))

    def _product(self, left: Polynomial, right: Polynomial) -> Polynomial:
        product: Polynomial = {}
        for monomial, value in left.items():
            for factor, scale in right.items():
                _add_term(product, self._merged(monomial, factor), self._times[value][scale])
            self._watch(len(product))
        return product

    def _power(self, base: Polynomial, exponent: int) -> Polynomial:
        power: Polynomial = {(): 1}
        while exponent:
            if exponent & 1:
                power = self._product(power, base)
            # Squaring is linear in characteristic 2.
            squares: Polynomial = {}
            for monomial, value in base.items():
                _add_term(squares, self._merged(monomial, monomial), self._times[value][value])
            base, exponent = squares, exponent >> 1
        return power

    def _definition(self, gate: Gate) -> Polynomial:
        domain = self._system.field
        if gate.op == "constant":
            return self._constant(gate.constant)
        operands: list[Polynomial] = [{((operand, 1),): 1} for operand in gate.operands]
        x, *rest = operands
        if gate.op in WIRINGS:
            return x
        if gate.op == "not":
            return sum_of(x, self._constant(domain.size - 1))
        if gate.op in ("xor", "mul") or (gate.op == "or" and self._field.size == 2):
            y = rest[0] if rest else self._constant(gate.constant)
            if gate.op == "xor":
                return sum_of(x, y)
            product = self._product(x, y)
            return product if gate.op == "mul" else sum_of(sum_of(x, y), product)
        if rest or not isinstance(domain, GF):
            raise _OutOfReach
        (operand,) = gate.operands
        factors = {gate.constant: 1} if gate.op == "pow" else coefficients(gate, domain)
        return {((operand, k),) if k else (): factor for k, factor in factors.items()}

    def _constant(self, value: int) -> Polynomial:
        if not isinstance(self._system.field, GF) and value:
            if value != self._system.field.size - 1:
                raise _OutOfReach
            value = 1
        return {(): value} if value else {}


def _add_term(polynomial: Polynomial, monomial: Monomial, value: int) -> None:
    if total := polynomial.pop(monomial, 0) ^ value:
        polynomial[monomial] = total
