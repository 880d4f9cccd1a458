"""Descriptions of counters, put together from the parts of their names."""

import re

from fakeperf.gpa.catalog import Counter

_WHOLE_NAMES = {
    "GPUTime": "time from the end of the previous command to the end of this one",
    "D3DGPUTime": "GPU time by the graphics API's timestamps",
    "VKGPUTime": "GPU time by the graphics API's timestamps",
    "FetchSize": "data read from video memory",
    "WriteSize": "data written to video memory",
}
_PARTS = {
    "VsGs": "vertex and geometry shader",
    "PreTessellation": "pre-tessellation shader",
    "PostTessellation": "post-tessellation shader",
    "PreTess": "pre-tessellation shader",
    "PostTess": "post-tessellation shader",
    "VS": "vertex shader",
    "HS": "hull shader",
    "DS": "domain shader",
    "GS": "geometry shader",
    "PS": "pixel shader",
    "CS": "compute shader",
    "TCS": "tessellation control shader",
    "TES": "tessellation evaluation shader",
    "VALU": "vector ALU",
    "SALU": "scalar ALU",
    "VFetch": "vector fetch",
    "SFetch": "scalar fetch",
    "VWrite": "vector write",
    "VMem": "vector memory",
    "ALU": "ALU",
    "GPU": "GPU",
    "LDS": "local data share",
    "GDS": "global data share",
    "PA": "primitive assembler",
    "IA": "input assembler",
    "CB": "color buffer",
    "DB": "depth buffer",
    "HiZ": "hierarchical depth test",
    "PreZ": "early depth test",
    "PostZ": "late depth test",
    "FailingS": "failing on stencil",
    "FailingZ": "failing on depth",
    "ZUnit": "depth unit",
    "InstCount": "instructions",
    "Insts": "instructions",
    "Inst": "instruction",
    "Prims": "primitives",
    "TriFiltering": "trilinear filtering",
    "VolFiltering": "volume filtering",
    "Tri": "triangle",
    "Tex": "texture",
    "Ave": "average",
    "Mem": "memory",
    "Vid": "video",
    "Pcie": "PCIe",
    "Pred": "predicate",
    "Pct": "share",
}
_PART = re.compile(
    "|".join([*(f"{part}(?![a-z])" for part in sorted(_PARTS, key=len, reverse=True)), r"[A-Z][a-z]*\d*"])
)
_UNITS = {"percentage": "as a percentage", "items": "as a count", "ratio": "as a ratio"}


def describe(counter: Counter) -> str:
    if counter.source == "hardware":
        block, instance, event = counter.inputs[0]
        return f"Raw count of event {event} on instance {instance} of the {block.name} block."
    subject = _WHOLE_NAMES.get(counter.name) or " ".join(
        _PARTS.get(part, part.lower() if part.isalpha() else part) for part in _PART.findall(counter.name)
    )
    return f"{subject[0].upper()}{subject[1:]}, {_UNITS.get(counter.usage, f'in {counter.usage}')}."
