"""Config images."""

import ctypes as C

from recordings.cupti.host._steps import INST, RANGE, SAMPLING, SM, TIME, Host, apart, configured, passes_of
from recordings.memory import buffer
from recordings.probing import isolated


def case_with_no_metrics(cu):
    def attempt(profiler):
        host = Host(cu, profiler=profiler)
        size = host.GetConfigImageSize()
        return [size.status, size.configImageSize > 0, host.passes()]

    return apart(range=lambda: attempt(RANGE), sampling=lambda: attempt(SAMPLING))


def case_size_protocol(cu):
    host = configured(cu, INST)
    size = host.GetConfigImageSize().configImageSize
    block = buffer(size + 256, 0xAB)
    copy = host.GetConfigImage(configImageSize=len(block), pConfigImage=block)
    return {
        "size_is_stable": size == host.GetConfigImageSize().configImageSize,
        "large": copy.status,
        "size_field_kept": copy.configImageSize == len(block),
        "tail_untouched": set(block[size:]) == {0xAB},
        "passes_with_large_size": passes_of(cu, block),
        "same_bytes_twice": bytes(host.image()) == bytes(host.image()),
    }


def case_small_buffer(cu):
    def attempt(claim):
        host = configured(cu, INST)
        size = host.GetConfigImageSize().configImageSize
        block = buffer(size, 0xAB)
        copy = host.GetConfigImage(configImageSize=claim(size), pConfigImage=block)
        return {
            "status": copy.status,
            "reports_full_size": copy.configImageSize == size,
            "untouched": set(block) == {0xAB},
        }

    return apart(one_short=lambda: attempt(lambda size: size - 1), zero=lambda: attempt(lambda size: 0))


def case_null_buffer(cu):
    host = configured(cu)
    size = host.GetConfigImageSize().configImageSize
    return apart(
        with_size=lambda: host.GetConfigImage(configImageSize=size).status, without=lambda: host.GetConfigImage().status
    )


def case_without_size_query(cu):
    block = buffer(1 << 20)
    return {
        "status": configured(cu, INST).GetConfigImage(configImageSize=len(block), pConfigImage=block).status,
        "passes": passes_of(cu, block),
    }


def case_size_query_is_stale(cu):
    """Metrics are added between the size query and the copy."""
    host, block = configured(cu, TIME), buffer(1 << 20)
    size = host.GetConfigImageSize().configImageSize
    host.add(SM)
    old = host.GetConfigImage(configImageSize=size, pConfigImage=block).status
    ample = host.GetConfigImage(configImageSize=len(block), pConfigImage=block).status
    passes = passes_of(cu, block)
    return {
        "old_size": old,
        "ample_size": ample,
        "has_later_metrics": passes if isinstance(passes, str) else passes > 1,
    }


def case_outlives_its_object(cu):
    host = configured(cu, SM)
    image, before = host.image(), host.passes()
    host.Deinitialize()
    moved = buffer(len(image))
    C.memmove(moved, image, len(image))
    return {"same_passes": passes_of(cu, moved) == before}


def case_passes_in_a_fresh_process(cu):
    """GetNumOfPasses as the first call of a process, on an image that another process made."""
    data = bytes.fromhex(isolated(lambda: bytes(configured(cu, INST).image()).hex()))
    image = buffer(len(data))
    C.memmove(image, data, len(data))
    return {"passes": passes_of(cu, image)}


def case_passes_of_bad_image(cu):
    image = configured(cu, INST).image()
    return apart(
        null=lambda: passes_of(cu, None, len(image)),
        size_zero=lambda: passes_of(cu, image, 0),
        size_short=lambda: passes_of(cu, image, len(image) // 2),
        never_filled=lambda: passes_of(cu, buffer(len(image))),
    )
