"""How a test makes calls fail."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from fakeperf.core.errors import SettingError, spelled, unknown
from fakeperf.core.faults import PresetFault, StatusFault, Trigger
from fakeperf.core.forwarding import forwarded
from fakeperf.core.presets import Preset
from fakeperf.core.surface import Surface
from fakeperf.core.units import FRACTION, amount
from fakeperf.machine.steering import Steering
from fakeperf.native.emulator import Emulator


class Fault:
    """It lasts until the test ends or, as a `with` block, until the block does."""

    def __init__(self, lift: Callable[[], None]) -> None:
        self._lift = lift

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self._lift()


class Injection(Steering):
    """The part of Machine that injects faults."""

    def __init__(self, emulator: Emulator, on_exports_change: Callable[[], None]) -> None:
        super().__init__(emulator)
        self._on_exports_change = on_exports_change

    def fail(
        self,
        call: str,
        status: str | int,
        *,
        nth: int | None = None,
        times: int | None = None,
        chance: float | str | None = None,
    ) -> Fault:
        """Make a function, or a glob of them, answer with a status and do nothing.

        It fails always; or on the `nth` call alone; or `times` times from there; or by seeded `chance`.
        """
        return Fault(partial(self._lift, self._fail(call, status, (nth, times, chance))))

    @forwarded
    def _fail(self, call: str, status: str | int, when: Sequence[Any]) -> int:
        functions = self._functions(call)
        if type(status) is int and -(2**31) <= status < 2**31:
            codes = {(surface.name, name): status for surface, name in functions}
        else:
            status = spelled("status", status, {name for surface, _ in functions for name in surface.statuses})
            having = ((surface, name) for surface, name in functions if status in surface.statuses)
            codes = {(surface.name, name): surface.statuses[status] for surface, name in having}
        self._computer.faults.statuses.append(fault := StatusFault(call, str(status), codes, _trigger(*when)))
        self._emulator.answers.forget()
        return id(fault)

    def fault(
        self,
        preset: str,
        *,
        device: str | int | None = None,
        nth: int | None = None,
        times: int | None = None,
        chance: float | str | None = None,
        **options: Any,
    ) -> Fault:
        """Bring about a named condition, such as "no-permission", on one GPU or on all."""
        return Fault(partial(self._lift, self._fault(preset, device, (nth, times, chance), options)))

    @forwarded
    def _fault(self, preset: str, device: str | int | None, when: Sequence[Any], options: dict[str, Any]) -> int:
        index = None if device is None else self._gpu(device).index
        fault = PresetFault(str(preset), index, _trigger(*when), options)
        if fault.preset is Preset.MISSING_SYMBOL:
            self._functions(fault.options["function"])
            if (device, *when) != (None,) * 4:
                raise SettingError("a symbol is missing always and everywhere: drop device, nth, times and chance")
        if fault.preset is Preset.UNSCHEDULABLE_METRIC:
            self._catalogs_with(fault.options["metric"], self._computer.gpus)
        self._computer.faults.presets.append(fault)
        if fault.preset is Preset.MISSING_SYMBOL:
            self._emulator.answers.forget()
            self._on_exports_change()
        return id(fault)

    @forwarded
    def _lift(self, fault_id: int) -> None:
        hidden = self._emulator.hidden_functions()
        for fault in self._computer.faults.statuses + self._computer.faults.presets:
            fault.trigger.lifted |= id(fault) == fault_id
        if self._emulator.hidden_functions() != hidden:
            self._on_exports_change()

    def _functions(self, glob: str) -> list[tuple[Surface, str]]:
        every = [(surface, name) for surface in self._emulator.surfaces.values() for name in surface.functions]
        if matches := [(surface, name) for surface, name in every if fnmatchcase(name, str(glob))]:
            return matches
        raise unknown("call", str(glob), [name for _, name in every])


def _trigger(nth: int | None, times: int | None, chance: float | str | None) -> Trigger:
    return Trigger(nth, times, amount("chance", chance, FRACTION))
