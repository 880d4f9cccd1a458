"""The three lifetimes.

What belongs to the machine is `Shared` by all its processes. What belongs to a process hangs off its `Process`, and a
fork copies it. What belongs to a test is in the machine's script or, where it concerns one process or GPU, `Scoped`.
"""

from typing import Generic, Self, TypeVar

Value = TypeVar("Value")


class Shared:
    """A fork refers to the same one as its parent."""

    __slots__ = ()

    def __deepcopy__(self, memo: object) -> Self:
        return self


class Scope(Shared):
    """A test, a wider fixture, or the whole life of a machine."""

    def __init__(self, outer: "Scope | None") -> None:
        self.outer = outer
        self.ended = False


class Scopes(Shared):
    def __init__(self) -> None:
        self.current = Scope(None)
        self.ended = 0

    def begin(self) -> None:
        self.current = Scope(self.current)

    def end(self) -> None:
        assert self.current.outer, "the machine's own scope never ends"
        self.current.ended, self.current = True, self.current.outer
        self.ended += 1


class Scoped(Generic[Value]):
    """A value that goes back to what it was when the scope that set it ends."""

    def __init__(self, scopes: Scopes, initial: Value) -> None:
        self._scopes = scopes
        self._layers = [(Scope(None), initial)]

    @property
    def value(self) -> Value:
        return self._top()[1]

    @value.setter
    def value(self, value: Value) -> None:
        if not self.inherited:
            self._layers.pop()
        self._layers.append((self._scopes.current, value))

    @property
    def inherited(self) -> bool:
        """Whether the current scope has not set it."""
        return self._top()[0] is not self._scopes.current

    def _top(self) -> tuple[Scope, Value]:
        while self._layers[-1][0].ended:
            self._layers.pop()
        return self._layers[-1]
