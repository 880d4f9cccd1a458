/* The loader's side of the driver. It follows the generated stubs, which tell the emulator of a call and relay it to
   lavapipe, and it holds no rule.
   lavapipe has one physical device for each instance, so each further GPU gets an instance that the client never sees.
   That way no handle needs wrapping. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INCOMPLETE = 5, OUT_OF_MEMORY = -1, INCOMPATIBLE_DRIVER = -9, NEWEST_INTERFACE = 5, MOST_ADDED = 8 };

typedef void (*Function)(void);
typedef struct { char name[256]; uint32_t version; } Extension;
typedef struct { uint32_t type; void *next; uint32_t count; void *devices[32]; uint32_t subset_allocation; } Group;
typedef struct {
    uint32_t type; const void *next; uint32_t flags, queue_count; const void *queues;
    uint32_t layer_count; const char *const *layers; uint32_t extension_count; const char *const *extensions;
    const void *features;
} DeviceInfo;

struct gpu { void *instance, *physical_device; uint32_t added_count; Extension added[MOST_ADDED]; };
/* The client has the instance of the first GPU. */
struct instance { struct instance *next; uint32_t count; struct gpu gpus[]; };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct instance *instances;
static void *lavapipe;
static Function (*instance_function)(void *instance, const char *name), (*device_function)(void *device, const char *name);

#define LAVAPIPE(instance, name, ...) ((int (*)(__VA_ARGS__))instance_function(instance, name))

/* By its handle or by one of its physical devices, whose GPU is then given too. */
static struct instance *find(void *handle, struct gpu **gpu) {
    pthread_mutex_lock(&lock);
    for (struct instance *each = instances; each; each = each->next)
        for (*gpu = each->gpus; *gpu < each->gpus + each->count; ++*gpu)
            if ((*gpu)->instance == handle || (*gpu)->physical_device == handle) return pthread_mutex_unlock(&lock), each;
    abort();
}

/* Vulkan's way to give a list: its length, or as much as fits. */
static int fit(uint32_t *count, uint32_t length, const void *output) {
    if (output && *count < length) return INCOMPLETE;
    *count = length;
    return 0;
}

static void release(struct instance *instance, const void *allocator) {
    for (struct gpu *gpu = instance->gpus + instance->count; gpu-- > instance->gpus;)
        if (gpu->instance) LAVAPIPE(gpu->instance, "vkDestroyInstance", void *, const void *)(gpu->instance, allocator);
    free(instance);
}

static int create_instance(const void *info, const void *allocator, void **output) {
    uint32_t count = 0;
    if (fakeperf_vk_count_gpus((uintptr_t)&count) || !count) return INCOMPATIBLE_DRIVER;
    struct instance *made = calloc(1, sizeof *made + count * sizeof *made->gpus);
    if (!made) return OUT_OF_MEMORY;
    made->count = count;
    for (struct gpu *gpu = made->gpus; gpu < made->gpus + count; gpu++) {
        uint32_t one = 1;
        gpu->added_count = MOST_ADDED;
        int result = LAVAPIPE(NULL, "vkCreateInstance", const void *, const void *, void **)(info, allocator, &gpu->instance);
        if (!result)
            result = LAVAPIPE(gpu->instance, "vkEnumeratePhysicalDevices", void *, uint32_t *, void **)(
                gpu->instance, &one, &gpu->physical_device);
        if (!result)
            result = fakeperf_vk_show_gpu((uintptr_t)gpu->physical_device, gpu - made->gpus, (uintptr_t)gpu->added,
                                          (uintptr_t)&gpu->added_count);
        if (result) return release(made, allocator), result;
    }
    pthread_mutex_lock(&lock);
    made->next = instances, instances = made;
    pthread_mutex_unlock(&lock);
    *output = made->gpus->instance;
    return 0;
}

static void destroy_instance(void *handle, const void *allocator) {
    if (!handle) return;
    struct gpu *first;
    struct instance *instance = find(handle, &first), **link = &instances;
    pthread_mutex_lock(&lock);
    while (*link != instance) link = &(*link)->next;
    *link = instance->next;
    pthread_mutex_unlock(&lock);
    release(instance, allocator);
}

static int list_devices(void *handle, uint32_t *count, void **devices) {
    struct gpu *gpus;
    int result = fit(count, find(handle, &gpus)->count, devices);
    for (uint32_t i = 0; devices && i < *count; i++) devices[i] = gpus[i].physical_device;
    return result;
}

static int list_groups(void *handle, uint32_t *count, Group *groups) {
    struct gpu *gpus;
    int result = fit(count, find(handle, &gpus)->count, groups);
    for (uint32_t i = 0; groups && i < *count; i++) groups[i] = (Group){groups[i].type, groups[i].next, 1, {gpus[i].physical_device}, 0};
    return result;
}

static int is_added(const struct gpu *gpu, const char *name) {
    for (uint32_t i = 0; i < gpu->added_count; i++)
        if (!strcmp(gpu->added[i].name, name)) return 1;
    return 0;
}

static int list_extensions(void *physical_device, const char *layer, uint32_t *count, Extension *output) {
    struct gpu *gpu;
    find(physical_device, &gpu);
    int (*list)(void *, const char *, uint32_t *, Extension *) = (void *)instance_function(gpu->instance, "vkEnumerateDeviceExtensionProperties");
    uint32_t own = 0, length = 0;
    int result = list(physical_device, layer, &own, NULL);
    if (result) return result;
    Extension *all = calloc(own + MOST_ADDED, sizeof *all);
    if (!all) return OUT_OF_MEMORY;
    list(physical_device, layer, &own, all);
    for (uint32_t i = 0; i < own; i++)
        if (!is_added(gpu, all[i].name)) all[length++] = all[i];
    memcpy(all + length, gpu->added, gpu->added_count * sizeof *all);
    result = fit(count, length + gpu->added_count, output);
    if (output) memcpy(output, all, *count * sizeof *all);
    free(all);
    return result;
}

static int create_device(void *physical_device, const DeviceInfo *info, const void *allocator, void **output) {
    struct gpu *gpu;
    find(physical_device, &gpu);
    const char *names[info->extension_count + 1];
    DeviceInfo own = *info;
    own.extensions = names, own.extension_count = 0;
    for (uint32_t i = 0; i < info->extension_count; i++)
        if (!is_added(gpu, info->extensions[i])) names[own.extension_count++] = info->extensions[i];
    return LAVAPIPE(gpu->instance, "vkCreateDevice", void *, const void *, const void *, void **)(physical_device, &own, allocator, output);
}

static Function look_up_for_device(void *device, const char *name);
EXPORT Function vk_icdGetInstanceProcAddr(void *instance, const char *name);

static const struct { const char *name; void *function; } replaced[] = {
    {"vkCreateInstance", create_instance},
    {"vkDestroyInstance", destroy_instance},
    {"vkEnumeratePhysicalDevices", list_devices},
    {"vkEnumeratePhysicalDeviceGroups", list_groups},
    {"vkEnumeratePhysicalDeviceGroupsKHR", list_groups},
    {"vkEnumerateDeviceExtensionProperties", list_extensions},
    {"vkCreateDevice", create_device},
    {"vkGetDeviceProcAddr", look_up_for_device},
    {"vkGetInstanceProcAddr", vk_icdGetInstanceProcAddr},
};

/* What the client gets in place of lavapipe's function. That is the same for every instance and device. */
static Function in_front_of(Function function, const char *name) {
    if (!function) return NULL;
    if (!strcmp(name, "vkGetDeviceProcAddr") && !device_function) device_function = (void *)function;
    for (size_t i = 0; i < sizeof replaced / sizeof *replaced; i++)
        if (!strcmp(replaced[i].name, name)) function = replaced[i].function;
    for (size_t i = 0; functions[i].name; i++)
        if (!strcmp(strchr(functions[i].name, ' ') + 1, name)) return relayed[i] = function, functions[i].stub;
    return function;
}

static Function look_up_for_device(void *device, const char *name) { return in_front_of(device_function(device, name), name); }

static void load_lavapipe(void) {
    const char *path = getenv("FAKEPERF_LAVAPIPE");
    if (path && (lavapipe = dlopen(path, RTLD_NOW))) instance_function = dlsym(lavapipe, "vk_icdGetInstanceProcAddr");
    if (!instance_function) fprintf(stderr, "fakeperf: cannot use lavapipe: %s\n", path ? dlerror() : "FAKEPERF_LAVAPIPE is not set");
}

static void *exported_by_lavapipe(const char *name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_lavapipe);
    return instance_function ? dlsym(lavapipe, name) : NULL;
}

EXPORT int vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version) {
    int (*negotiate)(uint32_t *) = exported_by_lavapipe(__func__);
    if (*version > NEWEST_INTERFACE) *version = NEWEST_INTERFACE;
    return negotiate ? negotiate(version) : INCOMPATIBLE_DRIVER;
}

EXPORT Function vk_icdGetInstanceProcAddr(void *instance, const char *name) {
    return instance_function ? in_front_of(instance_function(instance, name), name) : NULL;
}

EXPORT Function vk_icdGetPhysicalDeviceProcAddr(void *instance, const char *name) {
    Function (*look_up)(void *, const char *) = exported_by_lavapipe(__func__);
    return look_up ? in_front_of(look_up(instance, name), name) : NULL;
}
