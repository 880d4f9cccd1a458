"""How many bytes a sample takes."""

from fakeperf.nvidia.catalog import Activity, Chip, Domains
from fakeperf.nvidia.images import Config

EVERY_SAMPLE = 0
"""In place of a domain: the part that every sample has."""


def sample_size(chip: Chip, config: Config, pass_index: int) -> int:
    """The bytes of one periodic sample of a pass, on the full chip."""
    raw = chip.raw_counters(config.family)
    domains = chip.domains(config.family, sampled=config.activity == Activity.REALTIME_SAMPLED)
    counters = [raw.position(name) for name in config.passes[pass_index] if name in raw]
    used = {domain for counter in counters for domain in _domains_used(domains, counter)}
    return sum(chip.sample_bytes.get(domain, 0) for domain in {EVERY_SAMPLE, *used})


def _domains_used(domains: Domains, counter: int) -> tuple[int, ...]:
    """A counter that a member of its group can collect alone goes to the SM's own domains, which have the low ids."""
    supported = domains.supported[counter]
    singular = sorted(domain for domain in supported if domain not in domains.groups)
    groups = [domain for domain in supported if domain in domains.groups]
    return domains.groups[groups[0]] if groups and len(singular) < 2 else tuple(singular[:1])
