"""What each NVIDIA chip can measure, and in how many passes, as captured from a real library."""

from fakeperf.nvidia.catalog.files import CatalogError
from fakeperf.nvidia.catalog.grammar import SUBMETRICS, SUFFIXES, MetricType, Request, Rollup, Submetric
from fakeperf.nvidia.catalog.metrics import PLACEHOLDER, Dependencies, Metric, Metrics, UnitFactor
from fakeperf.nvidia.catalog.raw import Domains, RawCounters
from fakeperf.nvidia.catalog.store import Activity, Catalogs, Chip, Family, shipped_chips

__all__ = [
    "PLACEHOLDER",
    "SUBMETRICS",
    "SUFFIXES",
    "Activity",
    "CatalogError",
    "Catalogs",
    "Chip",
    "Dependencies",
    "Domains",
    "Family",
    "Metric",
    "MetricType",
    "Metrics",
    "RawCounters",
    "Request",
    "Rollup",
    "Submetric",
    "UnitFactor",
    "shipped_chips",
]
