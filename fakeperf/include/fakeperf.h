/* Lets a native test tell fakeperf what it cannot see. Link with -lfakeperf, or load "libfakeperf.so" or
   "fakeperf.dll". `fakeperf libs DIR` puts this header and the library into a folder. */
#ifndef FAKEPERF_H
#define FAKEPERF_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum fakeperf_status {
    FAKEPERF_OK = 0,
    FAKEPERF_BAD_ARGUMENT = 1, /* the run's violations say why */
    FAKEPERF_UNAVAILABLE = 2,
    FAKEPERF_INTERNAL_ERROR = 3
} fakeperf_status;

/* Call beside vkQueueSubmit or ExecuteCommandLists. From the first call, only stated submissions count. */
fakeperf_status fakeperf_submit(void *queue, void *const *command_buffers, size_t count);

/* Call beside vkBeginCommandBuffer or a command list's Reset: the buffer forgets its ranges. */
fakeperf_status fakeperf_reset_buffer(void *command_buffer);

/* Say which GPU a device, queue or context is on, by its place among the machine's devices, from 0. */
fakeperf_status fakeperf_place(void *handle, size_t device);

/* Declare one quantity of a range's work, such as ("frame/shadow", "instructions", 5e9). */
fakeperf_status fakeperf_work(const char *range, const char *quantity, double value);

/* Move the virtual clock on. */
fakeperf_status fakeperf_advance_time(double seconds);

#ifdef __cplusplus
}
#endif

#endif
