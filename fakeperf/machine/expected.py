"""What a client should read, worked out without one."""

from collections.abc import Iterable
from dataclasses import replace

from fakeperf.core.errors import SettingError, quote
from fakeperf.driver.ranges import RangePath
from fakeperf.model.api import MetricView
from fakeperf.model.script import Pass, Script
from fakeperf.values.launches import sheet_of_pass, sheet_of_samples
from fakeperf.values.patterns import literal
from fakeperf.values.workload import Moment


def expected(script: Script, catalog: MetricView, name: str, metric: str, children: Iterable[str] | None) -> float:
    """Raises PinConflict."""
    moment, row = replace(script.workload.glance(catalog.gpu), rounds_back=1), 0
    if sample := script.samples.get(name):
        then = replace(moment, workload=sample.moment.workload, order=sample.moment.order)
        moment = sample.moment if sample.moment.gpu == moment.gpu else then
        overlaps = None if sample.overlaps is None else [sample.overlaps]
        sheet = sheet_of_samples(moment, catalog.meters(moment.device), [(sample.number, sample.nanoseconds)], overlaps)
    else:
        path, pushes, launches, tallies = (
            _as_run(script, name, moment)
            if children is None and name in script.last_passes
            else _as_stated(script, name, children)
        )
        sheet = sheet_of_pass(moment, catalog.meters(moment.device), pushes, launches, tallies)
        row = sheet.rows[path]
    sheet.check()
    return catalog.expected(metric, sheet, row)


def _as_run(script: Script, name: str, moment: Moment) -> Pass:
    """The last pass with the range on the moment's GPU, or else as if that had run the last of any."""
    passes = script.last_passes[name]
    seen, pushes, launches, tallies = passes.get(moment.gpu) or [*passes.values()][-1]
    pushes = {path: count for path, count in pushes.items() if path[: len(seen)] == seen[: len(path)]}
    if launches is not None and moment.gpu not in passes:
        launches = {path: [ran._replace(moment=moment) for ran in launches.get(path, ())] for path in pushes}
    return Pass(seen, pushes, launches, tallies)


def _as_stated(script: Script, name: str, children: Iterable[str] | None) -> Pass:
    if children is None:
        named = (literal(pattern) for pattern in script.workload.ranges() if pattern.startswith(name + "/"))
        children = sorted({child for child in named if child})
    own = tuple(name.split("/"))
    pushes: dict[RangePath, int] = {}
    for child in children:
        if not child.startswith(name + "/"):
            raise SettingError(f"{quote(child)} is not inside {quote(name)}; give children by their full paths")
        path = tuple(child.split("/"))
        pushes[path] = pushes.get(path, 0) + 1
    for path in [own, *pushes]:
        for depth, _ in enumerate(path, 1):
            pushes.setdefault(path[:depth], 1)
    return Pass(own, pushes)
