"""A small cffi binding of NVPW's host half: which chips are there, and how large is an empty image for one?

python nvpw_cffi.py CHIP
"""

import sys

from cffi import FFI

ffi = FFI()
ffi.cdef("""
typedef enum { NVPA_STATUS_SUCCESS, NVPA_STATUS_ERROR, NVPA_STATUS_INVALID_ARGUMENT = 8 } NVPA_Status;
typedef struct NVPA_CounterDataBuilder NVPA_CounterDataBuilder;

typedef struct { size_t structSize; void *pPriv; } NVPW_InitializeHost_Params;
typedef struct {
    size_t structSize; void *pPriv; const char *const *ppChipNames; size_t numChipNames;
} NVPW_GetSupportedChipNames_Params;
typedef struct {
    size_t structSize; void *pPriv; NVPA_CounterDataBuilder *pCounterDataBuilder; const char *pChipName;
} NVPW_CounterDataBuilder_Create_Params;
typedef struct {
    size_t structSize; void *pPriv; NVPA_CounterDataBuilder *pCounterDataBuilder;
    size_t bytesAllocated; uint8_t *pBuffer; size_t bytesCopied;
} NVPW_CounterDataBuilder_GetCounterDataPrefix_Params;
typedef struct {
    size_t structSize; void *pPriv; NVPA_CounterDataBuilder *pCounterDataBuilder;
} NVPW_CounterDataBuilder_Destroy_Params;
typedef struct {
    size_t structSize; const uint8_t *pCounterDataPrefix; size_t counterDataPrefixSize;
    uint32_t maxNumRanges; uint32_t maxNumRangeTreeNodes; uint32_t maxRangeNameLength;
} NVPW_VK_Profiler_CounterDataImageOptions;
typedef struct {
    size_t structSize; void *pPriv; size_t counterDataImageOptionsSize;
    const NVPW_VK_Profiler_CounterDataImageOptions *pOptions; size_t counterDataImageSize;
} NVPW_VK_Profiler_CounterDataImage_CalculateSize_Params;
typedef struct {
    size_t structSize; void *pPriv; size_t counterDataImageOptionsSize;
    const NVPW_VK_Profiler_CounterDataImageOptions *pOptions; size_t counterDataImageSize; uint8_t *pCounterDataImage;
} NVPW_VK_Profiler_CounterDataImage_Initialize_Params;

NVPA_Status NVPW_InitializeHost(NVPW_InitializeHost_Params *);
NVPA_Status NVPW_GetSupportedChipNames(NVPW_GetSupportedChipNames_Params *);
NVPA_Status NVPW_CounterDataBuilder_Create(NVPW_CounterDataBuilder_Create_Params *);
NVPA_Status NVPW_CounterDataBuilder_GetCounterDataPrefix(NVPW_CounterDataBuilder_GetCounterDataPrefix_Params *);
NVPA_Status NVPW_CounterDataBuilder_Destroy(NVPW_CounterDataBuilder_Destroy_Params *);
NVPA_Status NVPW_VK_Profiler_CounterDataImage_CalculateSize(NVPW_VK_Profiler_CounterDataImage_CalculateSize_Params *);
NVPA_Status NVPW_VK_Profiler_CounterDataImage_Initialize(NVPW_VK_Profiler_CounterDataImage_Initialize_Params *);
""")


def new(name, **fields):
    """With structSize up to the end of the last field, without the padding after it."""
    _, last = ffi.typeof(name).fields[-1]
    return ffi.new(f"{name} *", {"structSize": last.offset + ffi.sizeof(last.type), **fields})


class Nvpw:
    def __init__(self, path="libnvperf_host.so"):
        self._library = ffi.dlopen(path)
        self.call("InitializeHost")

    def call(self, function, **fields):
        params = new(f"NVPW_{function}_Params", **fields)
        if status := getattr(self._library, f"NVPW_{function}")(params):
            raise ValueError(f"{function}: {ffi.string(ffi.cast('NVPA_Status', status))}")
        return params

    def chips(self):
        listed = self.call("GetSupportedChipNames")
        return [ffi.string(name).decode() for name in listed.ppChipNames[0 : listed.numChipNames]]

    def prefix(self, chip):
        name = ffi.new("char[]", chip.encode())
        builder = {"pCounterDataBuilder": self.call("CounterDataBuilder_Create", pChipName=name).pCounterDataBuilder}
        try:
            prefix = ffi.new("uint8_t[]", self.call("CounterDataBuilder_GetCounterDataPrefix", **builder).bytesCopied)
            self.call("CounterDataBuilder_GetCounterDataPrefix", pBuffer=prefix, bytesAllocated=len(prefix), **builder)
            return prefix
        finally:
            self.call("CounterDataBuilder_Destroy", **builder)

    def empty_image(self, chip, ranges):
        prefix = self.prefix(chip)
        limits = {"maxNumRanges": ranges, "maxNumRangeTreeNodes": ranges, "maxRangeNameLength": 64}
        options = new(
            "NVPW_VK_Profiler_CounterDataImageOptions",
            pCounterDataPrefix=prefix,
            counterDataPrefixSize=len(prefix),
            **limits,
        )
        described = {"pOptions": options, "counterDataImageOptionsSize": options.structSize}
        size = self.call("VK_Profiler_CounterDataImage_CalculateSize", **described).counterDataImageSize
        image = ffi.new("uint8_t[]", size)
        self.call(
            "VK_Profiler_CounterDataImage_Initialize", pCounterDataImage=image, counterDataImageSize=size, **described
        )
        return bytes(image)


if __name__ == "__main__":
    print(len(Nvpw().empty_image(sys.argv[1], ranges=8)))
