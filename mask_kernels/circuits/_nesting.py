"""Walk nested circuits of any depth, which Python's own stack would limit to a few hundred."""

from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from ._circuit import Circuit

T = TypeVar("T")
#: A recursive function, written with `yield f(...)` wherever it would call itself.
Nested = Generator[Any, Any, T]


def unwound(outermost: Nested[T]) -> T:
    """What the call returns. The calls under way are kept in a list."""
    calls: list[Nested[Any]] = [outermost]
    result: Any = None
    while calls:
        try:
            calls.append(calls[-1].send(result))
            result = None
        except StopIteration as finished:
            calls.pop()
            result = finished.value
    return result


def innermost_first(
    circuit: "Circuit", is_done: Callable[["Circuit"], bool] = lambda _: False
) -> list["Circuit"]:
    """`circuit` and all that it nests, each once and after its parts, but for those done."""
    found: dict[Circuit, None] = {}

    def visit(each: "Circuit") -> Nested[None]:
        if each not in found and not is_done(each):
            for part in each.parts:
                yield visit(part)
            found[each] = None

    unwound(visit(circuit))
    return list(found)
