/* Follows the stubs in each DLL, and leads them to the runtime that all the DLLs of a process share.
   An import would not do: Windows does not look for one beside a DLL that was loaded by its path. */
#include <stdio.h>
#include <wchar.h>

/* Without windows.h, which takes longer to compile than the stubs. */
#define SYSTEM __declspec(dllimport)
SYSTEM void *GetModuleHandleW(const wchar_t *name), *LoadLibraryW(const wchar_t *name), *GetProcAddress(void *module, const char *name);
SYSTEM unsigned long GetModuleFileNameW(void *module, wchar_t *path, unsigned long size), GetLastError(void);
SYSTEM unsigned long GetEnvironmentVariableW(const wchar_t *name, wchar_t *value, unsigned long size);
SYSTEM void SetLastError(unsigned long error);
extern char __ImageBase;

static void *find_runtime(void) {
    enum { LONGEST = 1024 };
    static const wchar_t name[] = L"\\fakeperf_shim.dll";
    wchar_t path[LONGEST + sizeof name];
    void *runtime = GetModuleHandleW(name + 1);
    if (!runtime && GetEnvironmentVariableW(L"FAKEPERF_DLLS", path, LONGEST) - 1 < LONGEST - 1)
        runtime = LoadLibraryW(wcscat(path, name));
    if (!runtime && GetModuleFileNameW(&__ImageBase, path, LONGEST) - 1 < LONGEST - 1 && wcsrchr(path, L'\\'))
        wcscpy(wcsrchr(path, L'\\'), name), runtime = LoadLibraryW(path);
    return runtime;
}

int64_t fakeperf_shim_call(const struct function *library, int index, const void *arguments, size_t size, void *return_address) {
    static __typeof(fakeperf_shim_call) *volatile forward;
    static int complained;
    unsigned long error = GetLastError();
    void *runtime = forward ? NULL : find_runtime();
    if (runtime) forward = GetProcAddress(runtime, "fakeperf_shim_call");
    if (!forward && !complained++) fputs(NO_EMULATOR, stderr), fflush(stderr);
    int64_t result = forward ? forward(library, index, arguments, size, return_address) : library[index].unavailable;
    SetLastError(error);
    return result;
}
