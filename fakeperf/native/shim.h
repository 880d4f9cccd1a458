/* What the generated exports share with shim.c. */
#include <stddef.h>
#include <stdint.h>

#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#define RUN "fakeperf run --windows"
#else
#define EXPORT __attribute__((visibility("default")))
#define RUN "fakeperf run"
#endif
#define NO_EMULATOR \
    "fakeperf: no emulator answers, so calls fail. Start this program with `" RUN " -- COMMAND`, " \
    "or load the library while a machine is active.\n"

/* Memory to send along with a call: `size` bytes, or a string if 0, at a pointer found at `offset`. */
enum { FETCH_END, FETCH_FROM_ARGUMENTS, FETCH_FROM_LAST_STRUCT };
struct fetch { uint16_t source, offset, size; };

/* A library is an array of these, ending with a null name. */
struct function {
    uint64_t id;
    const char *name;
    void (*stub)(void);
    const struct fetch *fetches;
    int32_t unavailable;
};

/* Answers a constant function without the emulator, if that has answered it before. */
EXPORT int fakeperf_shim_repeat(uint64_t id, uintptr_t output, int32_t first, int32_t second);
EXPORT int64_t fakeperf_shim_call(const struct function *library, int index, const void *arguments, size_t size,
                                  void *return_address);
