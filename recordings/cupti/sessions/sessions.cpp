/* Correct CUPTI sessions around real kernel launches. `sessions CASE` prints what it saw; `sessions` lists the cases.
   It makes no call out of order, so it is safe on hardware. Links libcuda and libcupti (CUDA 13). */
#include <cuda.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define MUST(call) must(#call, call)
/* Calls `function` with a fresh params struct and yields that struct. */
#define CALL(function, type, ...) \
    ({ type params_ = {type##_STRUCT_SIZE, NULL, __VA_ARGS__}; must(#function, function(&params_)); params_; })
#define HOST(verb, ...) CALL(cuptiProfilerHost##verb, CUpti_Profiler_Host_##verb##_Params, __VA_ARGS__)
#define RANGES(verb, ...) CALL(cuptiRangeProfiler##verb, CUpti_RangeProfiler_##verb##_Params, __VA_ARGS__)
#define SAMPLES(verb, ...) CALL(cuptiPmSampling##verb, CUpti_PmSampling_##verb##_Params, __VA_ARGS__)

static const char PTX[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                          ".visible .entry first() { ret; }\n.visible .entry _Z6secondv() { ret; }\n";
static const char *ONE_PASS[] = {"sm__ctas_launched.sum", "gpu__time_duration.sum"};
static const char *SEVERAL_PASSES[] = {"sm__ctas_launched.sum", "smsp__warps_launched.sum", "smsp__threads_launched.sum",
                                       "sm__throughput.avg.pct_of_peak_sustained_elapsed"};
static const char *SAMPLED[] = {"sm__cycles_elapsed.avg", "gr__cycles_active.avg"};

static CUcontext context;
static CUfunction kernels[2];
static CUpti_Profiler_Host_Object *host;
static CUpti_RangeProfiler_Object *profiler;
static const char **metrics;
static size_t metric_count, config_size, image_size, passes;
static uint8_t *config, *image;

static void must(const char *call, int status) {
    if (status) printf("%.*s failed with %d\n", (int)strcspn(call, "("), call, status), exit(0);
}

static void launch(int kernel, unsigned blocks, unsigned threads) {
    MUST(cuLaunchKernel(kernels[kernel], blocks, 1, 1, threads, 1, 1, 0, NULL, NULL, NULL));
}

static void start(void) {
    CUmodule module;
    MUST(cuInit(0));
    MUST(cuDevicePrimaryCtxRetain(&context, 0));
    MUST(cuCtxSetCurrent(context));
    MUST(cuModuleLoadData(&module, PTX));
    MUST(cuModuleGetFunction(&kernels[0], module, "first"));
    MUST(cuModuleGetFunction(&kernels[1], module, "_Z6secondv"));
    launch(0, 1, 1), launch(1, 1, 1);
    MUST(cuCtxSynchronize());
    CALL(cuptiProfilerInitialize, CUpti_Profiler_Initialize_Params);
}

static void configure(CUpti_ProfilerType type, const char **names, size_t count) {
    const char *chip = CALL(cuptiDeviceGetChipName, CUpti_Device_GetChipName_Params, 0).pChipName;
    metrics = names, metric_count = count;
    host = HOST(Initialize, type, chip).pHostObject;
    HOST(ConfigAddMetrics, host, names, count);
    config = (uint8_t *)malloc(config_size = HOST(GetConfigImageSize, host).configImageSize);
    HOST(GetConfigImage, host, config_size, config);
    passes = HOST(GetNumOfPasses, config_size, config).numOfPasses;
    printf("%s, %s\n", chip, passes == 1 ? "one pass" : "several passes");
}

/* Counts of launches are exact. Of other values only the kind is shown. */
static void show_values(size_t index) {
    double values[8];
    HOST(EvaluateToGpuValues, host, image, image_size, index, metrics, metric_count, values);
    for (size_t i = 0; i < metric_count; i++)
        if (strstr(metrics[i], "_launched")) printf(" %.0f", fabs(values[i]));
        else printf(" %s", isnan(values[i]) ? "nan" : values[i] > 0 ? "positive" : "zero");
    puts("");
}

static void clear_image(void) {
    CALL(cuptiRangeProfilerCounterDataImageInitialize, CUpti_RangeProfiler_CounterDataImage_Initialize_Params, profiler,
         image_size, image);
}

static void begin_ranges(const char **names, size_t count, uint32_t room) {
    configure(CUPTI_PROFILER_TYPE_RANGE_PROFILER, names, count);
    profiler = RANGES(Enable, context).pRangeProfilerObject;
    image = (uint8_t *)calloc(1, image_size = RANGES(GetCounterDataSize, profiler, names, count, room, room).counterDataSize);
    clear_image();
}

static void set_config(CUpti_ProfilerRange range, CUpti_ProfilerReplayMode replay, uint16_t levels, size_t pass, uint16_t level) {
    RANGES(SetConfig, profiler, config_size, config, image_size, image, range, replay, 8, levels, 1, pass, level);
}

static void show_ranges(void) {
    size_t count = RANGES(GetCounterDataInfo, image, image_size).numTotalRanges;
    printf("%zu ranges\n", count);
    for (size_t index = 0; index < count; index++) {
        printf("  \"%s\" \"%s\"", HOST(GetRangeName, image, image_size, index, "/").pRangeName,
               CALL(cuptiRangeProfilerCounterDataGetRangeInfo, CUpti_RangeProfiler_CounterData_GetRangeInfo_Params,
                    image, image_size, index, "::").rangeName);
        show_values(index);
    }
}

static void decode(void) {
    printf("dropped %zu\n", RANGES(DecodeData, profiler).numOfRangeDropped);
    show_ranges();
}

static void three_kernels(void) { launch(0, 3, 64), launch(1, 5, 33), launch(0, 7, 256); }

static void nested_ranges(void) {
    RANGES(PushRange, profiler, "outer");
    launch(0, 2, 32);
    RANGES(PushRange, profiler, "inner");
    three_kernels();
    RANGES(PopRange, profiler);
    RANGES(PushRange, profiler, "idle");
    RANGES(PopRange, profiler);
    RANGES(PopRange, profiler);
}

/* Repeats `work` until all passes are in. With `reconfigure`, each pass gets a SetConfig of its own. */
static void collect(void (*work)(void), int levels, int reconfigure) {
    CUpti_RangeProfiler_Stop_Params stop;
    size_t count = 0;
    do {
        RANGES(Start, profiler);
        work();
        stop = RANGES(Stop, profiler);
        if (!count++ && !stop.isAllPassSubmitted) printf("next: pass %zu, level %zu\n", stop.passIndex, stop.targetNestingLevel);
        if (reconfigure && !stop.isAllPassSubmitted)
            set_config(CUPTI_UserRange, CUPTI_UserReplay, levels, stop.passIndex, stop.targetNestingLevel);
    } while (!stop.isAllPassSubmitted && count < 100);
    printf("runs: %s; then pass %zu, level %zu\n", count == 1 ? "one" : count == passes * levels ? "passes x levels" : "other",
           stop.passIndex, stop.targetNestingLevel);
    decode();
}

static void ranges(const char **names, size_t count, size_t room, CUpti_ProfilerRange range, CUpti_ProfilerReplayMode replay,
                   int levels) {
    begin_ranges(names, count, room);
    set_config(range, replay, levels, 0, 1);
    collect(range == CUPTI_AutoRange ? three_kernels : nested_ranges, levels, 0);
}

static void auto_kernel_replay(void) { ranges(SEVERAL_PASSES, 4, 8, CUPTI_AutoRange, CUPTI_KernelReplay, 1); }
static void auto_small_image(void) { ranges(ONE_PASS, 2, 2, CUPTI_AutoRange, CUPTI_KernelReplay, 1); }
static void user_one_level(void) { ranges(ONE_PASS, 2, 8, CUPTI_UserRange, CUPTI_UserReplay, 1); }
static void user_two_levels(void) { ranges(SEVERAL_PASSES, 4, 8, CUPTI_UserRange, CUPTI_UserReplay, 2); }
static void user_second_round(void) { user_two_levels(), collect(nested_ranges, 2, 0); }

static void auto_cleared_image(void) {
    auto_kernel_replay(), clear_image(), show_ranges();
    set_config(CUPTI_AutoRange, CUPTI_KernelReplay, 1, 0, 1);
    collect(three_kernels, 1, 0);
}

static void user_config_each_pass(void) {
    begin_ranges(SEVERAL_PASSES, 4, 8);
    set_config(CUPTI_UserRange, CUPTI_UserReplay, 2, 0, 1);
    collect(nested_ranges, 2, 1);
}

static void auto_no_kernel(void) {
    begin_ranges(ONE_PASS, 2, 8);
    set_config(CUPTI_AutoRange, CUPTI_KernelReplay, 1, 0, 1);
    RANGES(Start, profiler);
    printf("all submitted: %d\n", RANGES(Stop, profiler).isAllPassSubmitted);
    decode();
}

static void sample(size_t buffer_size, uint64_t interval, int trigger, uint32_t room, unsigned microseconds) {
    configure(CUPTI_PROFILER_TYPE_PM_SAMPLING, SAMPLED, 2);
    CUpti_PmSampling_Object *sampler = SAMPLES(Enable, 0).pPmSamplingObject;
    SAMPLES(SetConfig, sampler, config_size, config, buffer_size, interval, CUpti_PmSampling_TriggerMode(trigger),
            CUpti_PmSampling_HardwareBuffer_AppendMode(0));
    image = (uint8_t *)calloc(1, image_size = SAMPLES(GetCounterDataSize, sampler, SAMPLED, 2, room).counterDataSize);
    CALL(cuptiPmSamplingCounterDataImageInitialize, CUpti_PmSampling_CounterDataImage_Initialize_Params, sampler, image_size,
         image);
    SAMPLES(Start, sampler);
    three_kernels();
    MUST(cuCtxSynchronize());
    usleep(microseconds);
    SAMPLES(Stop, sampler);

    CUpti_PmSampling_DecodeData_Params decoded = {CUpti_PmSampling_DecodeData_Params_STRUCT_SIZE, NULL, sampler, image,
                                                  image_size};
    int status = cuptiPmSamplingDecodeData(&decoded);
    printf("decode %d, stop reason %d, overflow %d\n", status, decoded.decodeStopReason, decoded.overflow);
    CUpti_PmSampling_GetCounterDataInfo_Params info = SAMPLES(GetCounterDataInfo, image, image_size);
    size_t done = info.numCompletedSamples;
    printf("total %s room, completed %s, populated - completed = %zd\n", info.numTotalSamples == room ? "=" : "!=",
           !done ? "none" : done >= room ? "all" : "some", info.numPopulatedSamples - done);
    uint64_t previous_end = 0;
    for (size_t index = 0; index < done && index < 3; index++) {
        CUpti_PmSampling_CounterData_GetSampleInfo_Params times = CALL(
            cuptiPmSamplingCounterDataGetSampleInfo, CUpti_PmSampling_CounterData_GetSampleInfo_Params, sampler, image,
            image_size, index);
        double length = times.endTimestamp - times.startTimestamp;
        if (index == 2)
            printf("third sample: %s the second, %s\n", times.startTimestamp == previous_end ? "adjoins" : "is apart from",
                   trigger && fabs(length / interval - 1) < .01 ? "as long as the interval" : "of another length");
        previous_end = times.endTimestamp;
    }
    SAMPLES(Disable, sampler);
}

static void sample_by_time(void) { sample(1 << 26, 1000000, 1, 4096, 50000); }
static void sample_by_clock(void) { sample(1 << 26, 1 << 20, 0, 4096, 50000); }
static void sample_overflow(void) { sample(1 << 20, 20000, 1, 50000, 500000); }

static void device(void) {
    CUpti_Profiler_DeviceSupported_Params support = CALL(cuptiProfilerDeviceSupported, CUpti_Profiler_DeviceSupported_Params, 0);
    printf("supported %d: architecture %d, sli %d, vGpu %d, confidential %d, cmp %d, wsl %d\n", support.isSupported,
           support.architecture, support.sli, support.vGpu, support.confidentialCompute, support.cmp, support.wsl);
    char name[64];
    MUST(cuDeviceGetName(name, sizeof name, 0));
    puts(name);
}

#define SHOW(call) printf("%s: %d\n", #call, call)

/* Mistakes that the driver refuses on the host. */
static void driver_refusals(void) {
    CUdevice device;
    CUcontext popped;
    CUdeviceptr memory;
    CUmodule module;
    CUfunction function;
    int value;
    SHOW(cuDeviceGet(&device, 99));
    SHOW(cuDeviceGetAttribute(&value, CUdevice_attribute(9999), 0));
    SHOW(cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 99));
    SHOW(cuDeviceGetCount(NULL));
    SHOW(cuMemAlloc(&memory, 0));
    SHOW(cuMemAlloc(&memory, size_t(1) << 40));
    SHOW(cuMemAlloc(&memory, 64));
    SHOW(cuMemFree(memory));
    SHOW(cuMemFree(memory));
    SHOW(cuModuleLoadData(&module, PTX));
    SHOW(cuModuleGetFunction(&function, module, "missing"));
    SHOW(cuLaunchKernel(kernels[0], 1, 1, 1, 2048, 1, 1, 0, NULL, NULL, NULL));
    SHOW(cuLaunchKernel(kernels[0], 0, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL));
    SHOW(cuCtxPopCurrent(&popped));
    SHOW(cuCtxPopCurrent(&popped));
    SHOW(cuCtxSynchronize());
    SHOW(cuCtxGetDevice(&device));
    SHOW(cuCtxSetCurrent(context));
}

#define CASE(name) {#name, name}
static const struct { const char *name; void (*run)(void); } CASES[] = {
    CASE(device), CASE(driver_refusals),
    CASE(auto_kernel_replay), CASE(auto_small_image), CASE(auto_cleared_image), CASE(auto_no_kernel),
    CASE(user_one_level), CASE(user_two_levels), CASE(user_second_round), CASE(user_config_each_pass),
    CASE(sample_by_time), CASE(sample_by_clock), CASE(sample_overflow),
};

int main(int argc, char **argv) {
    for (size_t i = 0; i < COUNT(CASES); i++) {
        if (argc < 2) puts(CASES[i].name);
        else if (!strcmp(argv[1], CASES[i].name)) {
            start(), CASES[i].run();
            if (profiler) RANGES(Disable, profiler);
            if (host) HOST(Deinitialize, host);
            CALL(cuptiProfilerDeInitialize, CUpti_Profiler_DeInitialize_Params);
        }
    }
}
