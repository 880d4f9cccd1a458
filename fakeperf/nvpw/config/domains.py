"""The names of raw counter domains."""

from functools import cache

from fakeperf.core.call import Call
from fakeperf.nvidia.structs.params import Params
from fakeperf.nvpw.config import rules
from fakeperf.nvpw.library import Nvpw
from fakeperf.nvpw.registry import handles
from fakeperf.nvpw.status import Status
from fakeperf.nvpw.tables import nvpw_abi

NO_DOMAIN = 0
_SINGULAR, _COOPERATIVE = "NVPW_RawCounterDomain", "NVPW_RawCounterDomain_CooperativeDomainGroup"


@cache
def _names(enum: str) -> dict[int, str]:
    prefix = "NVPW_RAW_COUNTER_DOMAIN_"
    members = nvpw_abi().enums[enum].items()
    return {value: name.removeprefix(prefix).removeprefix("CDG_").lower() for name, value in members}


def name_of(domain: int) -> str | None:
    return _names(_SINGULAR).get(domain) or _names(_COOPERATIVE).get(domain)


def describe(domain: int) -> str:
    return f"domain {name_of(domain) or domain}"


def is_singular(domain: int) -> bool:
    """Whether any chip has this domain, and it is no cooperative group."""
    return domain != NO_DOMAIN and domain in _names(_SINGULAR)


@handles("NVPW_RawCounterConfig_RawCounterDomainToString")
def domain_to_string(nvpw: Nvpw, call: Call, p: Params) -> None:
    if (name := name_of(p.domain)) is None:
        raise call.refuse(rules.DOMAIN_INVALID, Status.INVALID_ARGUMENT, f"was given {describe(p.domain)}")
    p.pDomainName = call.memory.constant_text(name)


@handles("NVPW_RawCounterConfig_StringToRawCounterDomain")
def string_to_domain(nvpw: Nvpw, call: Call, p: Params) -> None:
    wanted = call.memory.text(p.pDomainName)
    names = _names(_SINGULAR) | _names(_COOPERATIVE)
    p.domain = next((domain for domain, name in names.items() if name == wanted), NO_DOMAIN)
