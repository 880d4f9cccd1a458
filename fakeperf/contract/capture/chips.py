"""Capturing whole chips into a catalog folder."""

from contextlib import closing
from pathlib import Path

from fakeperf.binding import Binding
from fakeperf.contract.capture import domains, host
from fakeperf.contract.capture.borrowed import borrow_constraints, tells_what_fits
from fakeperf.contract.capture.constraints import capture_constraints, fingerprint, schedule_alike
from fakeperf.contract.capture.evaluator import Evaluator
from fakeperf.contract.capture.host import CaptureError
from fakeperf.contract.capture.metrics import MetricsCapture, capture_raw_counters
from fakeperf.contract.capture.pass_probe import PassProbe
from fakeperf.contract.capture.peaks import LegacyContext, graphics_peaks, with_borrowed_peaks
from fakeperf.nvidia.catalog import PLACEHOLDER, Activity, Catalogs, Family, Metrics, RawCounters, files
from fakeperf.nvidia.catalog.files import Document
from fakeperf.nvidia.catalog.scheduler import Constraints
from fakeperf.nvidia.catalog.store import FIRST_CATALOG, SAMPLED

# For each family: the prefix of the parts' names, the activity that they serve, and the API that shows its domains.
_VARIANTS = {
    Family.COMPUTE: [("", Activity.PROFILER, "CUDA")],
    Family.GRAPHICS: [(SAMPLED, Activity.REALTIME_SAMPLED, domains.SAMPLER_API), ("", Activity.PROFILER, "VK")],
}


class FolderCapture:
    """Adds chips to a folder, keeping those that are there. The folder loads after each."""

    def __init__(self, nv: Binding, domain_source: Binding, folder: Path) -> None:
        self._nv, self._domain_source, self._folder = nv, domain_source, folder
        folder.mkdir(parents=True, exist_ok=True)
        index = folder / files.INDEX
        self._chips: Document = files.read(index).get("chips", {}) if index.exists() else {}
        self._schedules: dict[tuple[str, ...], list[tuple[list[int], Document]]] = {}

    def add(self, chip: str) -> None:
        nv = self._nv
        has_domains = domains.has_domains(self._domain_source, chip, host.API[Family.GRAPHICS])
        entry: Document = {
            "sdk": host.sdk_version(nv),
            "domains_sdk": host.sdk_version(self._domain_source) if has_domains else None,
            "builder": host.has_builder(nv, chip),
            "instances": {},
            "sample_bytes": domains.capture_sample_bytes(self._domain_source, chip),
        }
        peaks = graphics_peaks(nv, chip)
        with closing(LegacyContext(nv, chip)) as legacy:
            for family in Family:
                parts = {"raw": capture_raw_counters(nv, chip, family)}
                if host.has_evaluator(nv, chip, family):
                    evaluator = Evaluator(nv, chip, family)
                    known = peaks if legacy.exists else with_borrowed_peaks(peaks, chip, family, evaluator)
                    metrics = MetricsCapture(evaluator, legacy, known)
                    parts["metrics"] = metrics.part()
                    entry["instances"] = metrics.instances() | entry["instances"]
                parts |= self._scheduling_parts(chip, family, RawCounters(parts["raw"]), parts.get("metrics"))
                entry[family] = {
                    name: files.write_part(self._folder, name.removeprefix(SAMPLED), part)
                    for name, part in parts.items()
                }
        self._chips[chip] = entry
        files.write_index(self._folder, self._chips, host.chip_names(nv))

    def _scheduling_parts(
        self, chip: str, family: Family, raw: RawCounters, metrics: Document | None
    ) -> dict[str, Document]:
        parts: dict[str, Document] = {}
        if not raw.names:
            return parts
        needs = _raw_counters_of_each(Metrics(metrics), raw) if metrics else {}
        for prefix, activity, api in _VARIANTS[family]:
            probe = PassProbe(self._nv, chip, family, activity, raw.names)
            schedule = (
                self._schedule(probe, raw, needs) if tells_what_fits(probe) else _borrowed(probe, raw, chip, family)
            )
            parts[prefix + "schedule"] = schedule
            if domains.has_domains(source := self._domain_source, chip, api):
                parts[prefix + "domains"] = domains.capture_domains(source, chip, api, raw, Constraints(schedule))
        return parts

    def _schedule(self, probe: PassProbe, raw: RawCounters, needs: dict[str, list[int]]) -> Document:
        """Measuring takes a minute or two, so chips that schedule alike share one measurement."""
        answers, measured = fingerprint(probe), self._schedules.setdefault(raw.names, [])
        for earlier, schedule in measured:
            if schedule_alike(earlier, answers, len(raw.names)):
                return schedule
        schedule = capture_constraints(probe, raw, needs)
        measured.append((answers, schedule))
        return schedule


def _borrowed(probe: PassProbe, raw: RawCounters, name: str, family: Family) -> Document:
    chip = Catalogs(FIRST_CATALOG).chip(name)
    if chip is None or not chip.can_schedule(family):
        raise CaptureError(f"this library cannot be asked what fits a pass, and {FIRST_CATALOG} has no {name} either")
    lender = chip.constraints(family, sampled=probe.activity is Activity.REALTIME_SAMPLED)
    return borrow_constraints(probe, raw, chip.raw_counters(family), lender)


def _raw_counters_of_each(metrics: Metrics, raw: RawCounters) -> dict[str, list[int]]:
    needs = {metrics.spell(request): metrics.dependencies(request).required for request in metrics.usual_requests()}
    return {
        metric: [raw.position(name) for name in names if name in raw and name != PLACEHOLDER]
        for metric, names in needs.items()
    }
