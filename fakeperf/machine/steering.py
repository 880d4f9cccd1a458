"""How a test decides what the GPU does: work, pins and submissions, checked as they are declared."""

import operator
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, SupportsIndex

from fakeperf.core.errors import SettingError, quote, unknown
from fakeperf.core.forwarding import Forward, forwarded
from fakeperf.core.records import Violation
from fakeperf.core.units import BYTES, COUNT, FRACTION, SECONDS, Units, amount, in_unit
from fakeperf.driver.clock import Clock
from fakeperf.driver.gpu import Gpu
from fakeperf.driver.placement import Placements
from fakeperf.driver.rules import UNMATCHED
from fakeperf.driver.work import Queues
from fakeperf.machine.apis import catalogs
from fakeperf.model.api import MetricView
from fakeperf.native.emulator import Emulator
from fakeperf.values.entries import Declaration, Measurement, Pin, Selector, check_value
from fakeperf.values.work import checked, turns

if TYPE_CHECKING:
    from fakeperf.values.pin_checks import PinChecks

_PIN_UNITS: dict[str, Units] = {
    "nanoseconds": in_unit(SECONDS, "ns"),
    "milliseconds": in_unit(SECONDS, "ms"),
    "bytes": BYTES,
    "kilobytes": in_unit(BYTES, "KiB"),
    "percent": in_unit(FRACTION, "%"),
    "percentage": in_unit(FRACTION, "%"),
    "unitless": FRACTION,
}
"""By the unit of a metric."""
LAUNCH_KEYS = ("blocks", "threads")
"""The work that a measurement can state."""


class Steering:
    """The part of Machine that steers. A `range` is a path such as "frame/shadow", a sample's id, or a pattern."""

    def __init__(self, emulator: Emulator) -> None:
        self.forward: Forward | None = None
        self._pin_checks: PinChecks | None = None
        self._process = emulator.own_process
        self._emulator = emulator
        self._computer = emulator.computer

    @property
    def clock(self) -> Clock:
        return self._computer.clock

    @forwarded
    def work(
        self,
        /,
        range: str | int = "*",
        shape: str | Sequence[str] | None = None,
        *,
        device: str | int | None = None,
        kernel: str | None = None,
        **quantities: Any,
    ) -> None:
        """Declare what a range did itself, apart from its children. A list gives a value for each round or sample."""
        declaration = Declaration(self._selector(range, kernel, device), checked({"shape": shape, **quantities}))
        with self._emulator.dispatcher.lock:
            self._computer.state(declaration)

    @forwarded
    def pin(
        self,
        range: str | int,
        metric: str,
        value: float | str | Sequence[float | str],
        *,
        device: str | int | None = None,
        kernel: str | None = None,
    ) -> None:
        """Fix what a counter, ratio or rate reads in a range, children included. All that is related follows."""
        found, what = self._catalogs_with(metric, self._gpus(device)), f"the value of {metric}"
        values = turns(what, value)
        has_unit = any(isinstance(one, str) for one in values)
        units = _PIN_UNITS.get(found[0].describe(metric).unit, COUNT) if has_unit else COUNT
        pin = Pin(self._selector(range, kernel, device), metric, tuple(amount(what, one, units) for one in values))
        with self._emulator.dispatcher.lock:
            checks = self._pin_checks or self._new_pin_checks()
            for catalog in found:
                checks.add(catalog.gpu.running, catalog.meters(catalog.gpu.running), pin)
            for _, conflict in () if self._pin_checks else checks.conflicts():
                raise conflict
            self._computer.state(pin)

    def _new_pin_checks(self) -> "PinChecks":
        from fakeperf.values.pin_checks import PinChecks  # With NumPy, which a machine starts without.

        return PinChecks(self._computer.workload)

    @contextmanager
    def _trying_pins_together(self) -> Iterator["PinChecks"]:
        """Within the block, a pin's conflicts are left for the caller to ask for."""
        self._pin_checks = self._new_pin_checks()
        try:
            yield self._pin_checks
        finally:
            self._pin_checks = None

    @forwarded
    def _measure(self, entry: dict[str, Any]) -> None:
        """A scenario's [[measured]]. With a range, its kernel is that range's name for other entries."""
        name, kernel, device, values = (entry.get(key) for key in ("range", "kernel", "device", "values"))
        if not isinstance(values, dict):
            raise SettingError(f"values must be a table of metrics, not {values!r}")
        every, spelled_values = catalogs(self._computer, self._gpus(device)), dict(_flattened(values))
        for metric, value in spelled_values.items():
            if not any(catalog.knows(metric) for catalog in every):
                self._catalogs_with(metric, self._gpus(device))
            check_value(f"the value of {metric}", value)
        launch = {key: first for key, (first, *_) in checked({key: entry.get(key) for key in LAUNCH_KEYS}).items()}
        selector = self._selector("*", kernel, device) if name is None else self._selector(name, None, device)
        with self._emulator.dispatcher.lock:
            self._computer.state(Measurement(selector, kernel and _kernel(kernel), launch, spelled_values))

    @forwarded
    def expected(
        self,
        range: str | int,
        metric: str,
        *,
        children: Iterable[str] | None = None,
        device: str | int | None = None,
        catalog: str | None = None,
    ) -> float:
        """What a client should read for a metric, worked out without one.

        `children` are the full paths pushed inside the range: by default those of the last pass that held it, else
        those named in work and pins. `device` and `catalog` default to the first that has the metric.
        """
        from fakeperf.machine.expected import expected

        found = self._catalogs_with(metric, self._gpus(device))
        chosen = next((candidate for candidate in found if catalog in (None, candidate.label)), None)
        if chosen is None:
            raise unknown(f"catalog with {quote(metric)}", str(catalog), [candidate.label for candidate in found])
        with self._emulator.dispatcher.lock:
            return expected(self._computer.script, chosen, _glob(range), metric, children)

    @forwarded
    def submit(self, queue: int, command_buffers: Sequence[int]) -> None:
        """State that this process submits command buffers now. From the first call, only stated submissions count."""
        dispatcher, process = self._emulator.dispatcher, self._process
        with dispatcher.lock:
            queue, buffers = _handle(queue), list(map(_handle, command_buffers))
            for witness in dispatcher.witnesses:
                witness.submitted(process, queue, buffers)
            if wrong := process.state(Queues).submit(queue, buffers):
                frame = sys._getframe(2)
                caller = (frame.f_code.co_filename, frame.f_lineno)
                dispatcher.report([Violation.of(UNMATCHED, f"submit {wrong}", process.pid, "submit", caller)])

    @forwarded
    def reset_buffer(self, command_buffer: int) -> None:
        """State that this process resets a command buffer, which forgets its ranges."""
        with self._emulator.dispatcher.lock:
            self._process.state(Queues).reset(_handle(command_buffer))

    @forwarded
    def place(self, handle: int, device: str | int) -> None:
        """State which GPU one of this process's devices, queues or contexts is on."""
        with self._emulator.dispatcher.lock:
            self._process.state(Placements).place(_handle(handle), self._gpu(device))

    def _selector(self, range: object, kernel: object, device: str | int | None) -> Selector:
        gpu = None if device is None else self._gpu(device).index
        return Selector(_glob(range), None if kernel is None else _kernel(kernel), gpu)

    def _gpus(self, device: str | int | None) -> list[Gpu]:
        return self._computer.gpus if device is None else [self._gpu(device)]

    def _gpu(self, device: str | int) -> Gpu:
        """A GPU by its name, or by its place in the machine's devices."""
        for gpu in self._computer.gpus:
            if not isinstance(device, bool) and (device == gpu.index or str(device).casefold() == gpu.device.name):
                return gpu
        raise unknown("device of this machine", str(device), [gpu.device.name for gpu in self._computer.gpus])

    def _catalogs_with(self, metric: str, gpus: list[Gpu]) -> list[MetricView]:
        every = catalogs(self._computer, gpus)
        if found := [catalog for catalog in every if catalog.knows(str(metric))]:
            return found
        if others := next(filter(None, (catalog.known_elsewhere(str(metric)) for catalog in every)), None):
            raise SettingError(f"the metric {quote(metric)} is known only to {others}; choose that version")
        raise unknown("metric", str(metric), {name for catalog in every for name in catalog.names()})


def _handle(handle: object) -> int:
    if not isinstance(handle, SupportsIndex) or isinstance(handle, bool):
        raise SettingError(f"a handle is a whole number, such as a c_void_p's value, not {handle!r}")
    return operator.index(handle)


def _glob(range: object) -> str:
    if type(range) is not int and not isinstance(range, str):
        raise SettingError(f"a range is a path such as frame/shadow, or a sample's id, not {range!r}")
    return str(range)


def _kernel(kernel: object) -> str:
    if not isinstance(kernel, str) or not kernel:
        raise SettingError(f"a kernel is given by its name, not by {kernel!r}")
    return kernel


def _flattened(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads a name with dots as nested tables, unless it is quoted."""
    for name, value in values.items():
        yield from _flattened(value, f"{prefix}{name}.") if isinstance(value, dict) else [(prefix + name, value)]
