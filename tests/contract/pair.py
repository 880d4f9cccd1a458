"""Makes each call on fakeperf and on a real library, and insists that they answer alike."""

from typing import Any, NamedTuple

from fakeperf.binding import buffer
from fakeperf.contract.observer import Observer


class Two(NamedTuple):
    """Something that each library has its own of, such as a handle or an image."""

    fake: Any
    real: Any

    def map(self, function):
        return Two(*map(function, self))

    def field(self, name):
        return self.map(lambda params: getattr(params, name))

    def buffers(self, field):
        return self.field(field).map(buffer)

    @property
    def ok(self):
        return all(params.status == "NVPA_STATUS_SUCCESS" for params in self)


class Pair:
    def __init__(self, fake, real, abi, counts):
        self.counts = counts
        self._noted = Two({}, {})
        self.bindings = Two(
            *(
                Observer(library, abi, lambda seen, noted=noted: noted.update([seen[1:]]), None, check=False)
                for library, noted in zip((fake, real), self._noted, strict=True)
            )
        )

    def call(self, function, known_difference=None, **fields):
        """Each library's params afterwards. A difference is counted if it has a known reason, and fails otherwise."""
        results = []
        for side, (binding, noted) in enumerate(zip(self.bindings, self._noted, strict=True)):
            noted.clear()
            own = {name: value[side] if isinstance(value, Two) else value for name, value in fields.items()}
            results.append(getattr(binding, function)(**own))
        self.counts["calls"] += 1
        self.agreed = self.same(function, self._noted, known_difference)
        return Two(*results)

    def same(self, what, values, known_difference=None):
        if values.fake != values.real:
            assert known_difference, f"{what}: {values}"
            self.counts[known_difference] += 1
        return values.fake == values.real
