"""Words for a metric. NVIDIA's descriptions are its own text, so these are made from the name."""

from fakeperf.nvidia.catalog import Metrics, MetricType, Request


def describe(metrics: Metrics, kind: MetricType, index: int) -> str:
    unit, _, what = metrics.names(kind)[index].rpartition(".")[2].partition("__")
    return f"{kind.name.lower()} of the {unit} unit: {what.replace('_', ' ')}"


def spell_units(metrics: Metrics, request: Request) -> str:
    """Such as "bytes / second"."""
    factors = [(metrics.dim_unit_names(unit), exponent) for unit, exponent in metrics.units(request)]
    above = " * ".join(plural for (_, plural), exponent in factors for _ in range(exponent))
    below = [singular for (singular, _), exponent in factors for _ in range(-exponent)]
    return " / ".join([above or "1", *below]) if below else above
