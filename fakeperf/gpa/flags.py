"""The flags that a context is opened with, and the counters that they show."""

from fakeperf.gpa.catalog import Catalog, Counter

HIDE_PUBLIC_COUNTERS = 0x01
HIDE_SOFTWARE_COUNTERS = 0x02
MINIMUM_ENGINE_CLOCK = 0x40
CLOCK_MODES = 0x78
ENABLE_HARDWARE_COUNTERS = 0x80


def exposed_counters(catalog: Catalog, flags: int, *, asic_specific: bool = True) -> tuple[Counter, ...]:
    """The public and hardware counters that these context flags show."""
    public = () if flags & HIDE_PUBLIC_COUNTERS else catalog.public if asic_specific else catalog.generic
    return public + catalog.hardware if flags & ENABLE_HARDWARE_COUNTERS else public
