"""Capturing whole chips into a catalog folder."""

from contextlib import closing
from pathlib import Path

from fakeperf.binding import Binding
from fakeperf.contract.capture import domains, host
from fakeperf.contract.capture.constraints import capture_constraints, fingerprint, schedule_alike
from fakeperf.contract.capture.metrics import MetricsCapture, capture_raw_counters
from fakeperf.contract.capture.pass_probe import PassProbe
from fakeperf.contract.capture.peaks import LegacyContext, graphics_peaks
from fakeperf.nvidia.catalog import Activity, Family, RawCounters, files
from fakeperf.nvidia.catalog.files import Document
from fakeperf.nvidia.catalog.scheduler import Constraints
from fakeperf.nvidia.catalog.store import SAMPLED

# For each family: the prefix of the parts' names, the activity that they serve, and the API that shows its domains.
_VARIANTS = {
    Family.COMPUTE: [("", Activity.PROFILER, "CUDA")],
    Family.GRAPHICS: [("", Activity.PROFILER, "VK"), (SAMPLED, Activity.REALTIME_SAMPLED, domains.SAMPLER_API)],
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
                parts = self._scheduling_parts(chip, family)
                if host.has_evaluator(nv, chip, family):
                    metrics = MetricsCapture(host.Evaluator(nv, chip, family), legacy, peaks)
                    parts["metrics"] = metrics.part()
                    entry["instances"] = metrics.instances() | entry["instances"]
                entry[family] = {
                    name: files.write_part(self._folder, name.removeprefix(SAMPLED), part)
                    for name, part in parts.items()
                }
        self._chips[chip] = entry
        files.write_index(self._folder, self._chips)

    def _scheduling_parts(self, chip: str, family: Family) -> dict[str, Document]:
        parts = {"raw": capture_raw_counters(self._nv, chip, family)}
        raw = RawCounters(parts["raw"])
        if not raw.names:
            return parts
        for prefix, activity, api in _VARIANTS[family]:
            schedule = self._schedule(PassProbe(self._nv, chip, family, activity, raw.names), raw)
            parts[prefix + "schedule"] = schedule
            if domains.has_domains(source := self._domain_source, chip, api):
                parts[prefix + "domains"] = domains.capture_domains(source, chip, api, raw, Constraints(schedule))
        return parts

    def _schedule(self, probe: PassProbe, raw: RawCounters) -> Document:
        """Measuring takes a minute or two, so chips that schedule alike share one measurement."""
        answers, measured = fingerprint(probe), self._schedules.setdefault(raw.names, [])
        for earlier, schedule in measured:
            if schedule_alike(earlier, answers, len(raw.names)):
                return schedule
        schedule = capture_constraints(probe, raw)
        measured.append((answers, schedule))
        return schedule
