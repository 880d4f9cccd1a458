"""The rules that several parts of NVPW share. A part's own rules live beside its handlers."""

from fakeperf.core.rules import DOCUMENTED, ERROR, MEASURED, WARNING, Rule

STRUCT_SIZE = Rule(
    "NVPW-STRUCT-SIZE", ERROR, MEASURED,
    "A structSize is one that no version of the struct has.",
    "The real library accepts any size silently, except that newer functions refuse 0.",
    "Use the struct's STRUCT_SIZE macro, which ends at the last field.",
)  # fmt: skip
STRUCT_SIZE_PADDED = Rule(
    "NVPW-STRUCT-SIZE-PADDED", WARNING, MEASURED,
    "A structSize is the struct's sizeof, tail padding included.",
    "The real library accepts this, but a later version may read the padding as a new field.",
    "Use the struct's STRUCT_SIZE macro, which ends at the last field.",
)  # fmt: skip
PRIV_NOT_NULL = Rule(
    "NVPW-PRIV-NOT-NULL", ERROR, MEASURED,
    "pPriv is not null.",
    "Older functions of the real library ignore it, and newer ones refuse.",
    "Zero the struct before filling it in.",
)  # fmt: skip
BAD_VALUE = Rule(
    "NVPW-BAD-VALUE", ERROR, DOCUMENTED,
    "A field holds a value that the headers rule out.",
    "The real library refuses most such values and accepts some silently.",
    "See the field's description in the header.",
)  # fmt: skip
NOT_INITIALIZED = Rule(
    "NVPW-NOT-INITIALIZED", ERROR, MEASURED,
    "A target call came before the library was initialized.",
    "The real library refuses.",
    "Call NVPW_InitializeHost and NVPW_InitializeTarget, or cuptiProfilerInitialize, first.",
    excused_by=("*InitializeTarget", "cuptiProfilerInitialize"),
)  # fmt: skip
DRIVER_NOT_LOADED = Rule(
    "NVPW-DRIVER-NOT-LOADED", ERROR, MEASURED,
    "A call that needs a GPU came before the driver was loaded.",
    "The real library refuses, or crashes in OpenGL's BeginSession.",
    "Call this API's LoadDriver first, and check its status.",
)  # fmt: skip
DEVICE_INDEX = Rule(
    "NVPW-DEVICE-INDEX", ERROR, MEASURED,
    "A device index is out of range.",
    "The real library refuses.",
    "Take it from GetDeviceIndex, or keep it below NVPW_GetDeviceCount.",
)  # fmt: skip
BUFFER_SHORT = Rule(
    "NVPW-BUFFER-SHORT", ERROR, MEASURED,
    "A buffer or array is smaller than the library said that it must be.",
    "The real library refuses most short buffers, and accepts a short scratch buffer silently.",
    "Ask for the size first, and allocate that much.",
)  # fmt: skip
BUFFER_MISALIGNED = Rule(
    "NVPW-BUFFER-MISALIGNED", ERROR, DOCUMENTED,
    "An image is not aligned to 8 bytes.",
    "The real library requires this alignment.",
    "Allocate the buffer by itself, or as 64-bit words.",
)  # fmt: skip
IMAGE_FOREIGN = Rule(
    "NVPW-IMAGE-FOREIGN", ERROR, MEASURED,
    "A buffer holds no image made by fakeperf.",
    "The real library refuses an uninitialised image; its own images are opaque, so fakeperf cannot read them.",
    "Initialize the image, and make stored ones again under fakeperf.",
)  # fmt: skip
IMAGE_WRONG_KIND = Rule(
    "NVPW-IMAGE-WRONG-KIND", ERROR, MEASURED,
    "One kind of image was passed as another.",
    "The real library refuses a prefix in place of counter data.",
    "Keep the config image, the prefix and the counter data image apart.",
)  # fmt: skip
IMAGE_DAMAGED = Rule(
    "NVPW-IMAGE-DAMAGED", ERROR, DOCUMENTED,
    "An image is cut short, was overwritten, or comes from a newer fakeperf.",
    "The real library expects the image whole.",
    "Pass all of it, with its true size, and keep its buffer alive.",
)  # fmt: skip
WRONG_CHIP = Rule(
    "NVPW-WRONG-CHIP", ERROR, MEASURED,
    "A config, image or evaluator was made for another chip.",
    "The real library accepts another chip's config in SetConfig silently, and refuses in most other calls.",
    "Take the chip name from NVPW_Device_GetNames.",
)  # fmt: skip
WRONG_FAMILY = Rule(
    "NVPW-WRONG-API", ERROR, MEASURED,
    "A config or image made for CUDA was used with a graphics API, or the reverse.",
    "The real evaluator refuses such an image.",
    "Make the evaluator, the config and the image with the same API's functions.",
)  # fmt: skip
