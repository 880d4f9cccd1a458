/* The runtime on Windows: shim.c over TCP on 127.0.0.1. transport.py describes the greeting. */
#define _CRT_SECURE_NO_WARNINGS
#define WIN32_LEAN_AND_MEAN
#undef _WIN32_WINNT
#define _WIN32_WINNT 0x0601
#include <winsock2.h>
#include <windows.h>

#include "shim.c"

enum { HALF_SECRET = 32, CONNECT_ATTEMPTS = 3, PATH_UNITS = 1024, NO_HANDLE_INHERIT = 0x80 };

static SRWLOCK mutex = SRWLOCK_INIT;
static DWORD in_call; /* Not __thread, which would need the compiler's own DLLs. */
/* The port, a space and the secret. Kept from the start, since a client may clear its environment. */
static char inherited[8 + 2 * HALF_SECRET];

/* ---- Memory. ReadProcessMemory would be shorter, but Wine's accepts a bad pointer. */

static size_t accessible(uintptr_t address, size_t size, DWORD protections) {
    uintptr_t end = address;
    MEMORY_BASIC_INFORMATION region;
    while (end - address < size && VirtualQuery((void *)end, &region, sizeof region) && region.State == MEM_COMMIT &&
           region.Protect & protections && !(region.Protect & PAGE_GUARD))
        end = (uintptr_t)region.BaseAddress + region.RegionSize;
    return end - address < size ? end - address : size;
}

enum { WRITABLE = PAGE_READWRITE | PAGE_WRITECOPY | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY };

static size_t read_memory(void *to, uintptr_t from, size_t size) {
    size = accessible(from, size, WRITABLE | PAGE_READONLY | PAGE_EXECUTE_READ);
    return memmove(to, (void *)from, size), size;
}

static size_t read_ahead(char *to, uintptr_t from, size_t size, int is_string) {
    (void)is_string;
    return read_memory(to, from, size);
}

static size_t write_memory(uintptr_t to, const void *from, size_t size) {
    size = accessible(to, size, WRITABLE);
    return memcpy((void *)to, from, size), size;
}

/* ---- Threads. */

static void lock(void) { AcquireSRWLockExclusive(&mutex); }
static void unlock(void) { ReleaseSRWLockExclusive(&mutex); }
static struct connection *current_connection(void) { return TlsGetValue(in_call); }
static void set_current_connection(struct connection *connection) { TlsSetValue(in_call, connection); }
static uint64_t this_thread(void) { return GetCurrentThreadId(); }
static uint64_t ticks(FILETIME time) { return (uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime; }

static uint64_t busy_milliseconds(void) {
    FILETIME created, ended, kernel, user;
    GetProcessTimes(GetCurrentProcess(), &created, &ended, &kernel, &user);
    return (ticks(kernel) + ticks(user)) / 10000;
}

/* ---- The socket. */

/* A blocking socket sends all, or fails. */
static int send_parts(struct connection *connection, WSABUF *parts, DWORD count) {
    DWORD sent;
    return !WSASend(connection->fd, parts, count, &sent, 0, NULL, NULL);
}

static int transmit(struct connection *connection, uint32_t op, const void *body, size_t size) {
    struct header header = {op, size};
    return send_parts(connection, (WSABUF[]){{sizeof header, (char *)&header}, {size, (char *)body}}, 2);
}

static size_t receive_some(struct connection *connection, void *target, size_t size) {
    int got = recv(connection->fd, target, size, 0);
    return got < 0 ? 0 : (size_t)got;
}

static int wait_readable(const struct connection *connection, long seconds) {
    fd_set waited = {1, {connection->fd}};
    return select(0, &waited, NULL, NULL, &(struct timeval){seconds, 0});
}

static int wait_a_second(struct connection *connection) { return wait_readable(connection, 1) != 0; }

/* Unlike a Unix socket, TCP takes one more message after its peer has gone. An idle connection has nothing to read. */
static int is_usable(const struct connection *connection) { return connection->fd != -1 && !wait_readable(connection, 0); }

static void close_socket(struct connection *connection) {
    if (connection->fd != -1) closesocket(connection->fd);
}

static int greet(struct connection *connection, const char *secret) {
    char proof[HALF_SECRET], difference = 0;
    if (!send_parts(connection, &(WSABUF){HALF_SECRET, (char *)secret}, 1) || !receive(connection, proof, HALF_SECRET)) return 0;
    for (int i = 0; i < HALF_SECRET; i++) difference |= proof[i] ^ secret[HALF_SECRET + i];
    return !difference;
}

static int open_socket(struct connection *connection) {
    const char *address = connection->local || !*inherited ? host.socket : inherited;
    /* A machine in this process that has not attached wants no calls, and may never get the GIL to say so. */
    if (!address || (!connection->local && host.socket && !strcmp(address, host.socket))) return 0;
    char *secret;
    struct sockaddr_in emulator = {.sin_family = AF_INET};
    emulator.sin_port = htons(strtoul(address, &secret, 10)), emulator.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    WSADATA version;
    if (strlen(secret) != 1 + 2 * HALF_SECRET || WSAStartup(MAKEWORD(2, 2), &version)) return 0;
    /* The emulator drops those who have not greeted it yet when too many crowd in. */
    for (int attempt = 0; attempt < CONNECT_ATTEMPTS; attempt++) {
        hang_up(connection);
        connection->fd = WSASocketW(AF_INET, SOCK_STREAM, 0, NULL, 0, NO_HANDLE_INHERIT);
        if (connection->fd == -1 || connect(connection->fd, (struct sockaddr *)&emulator, sizeof emulator)) return 0;
        setsockopt(connection->fd, IPPROTO_TCP, TCP_NODELAY, (char *)&(BOOL){TRUE}, sizeof(BOOL));
        if (greet(connection, secret + 1)) return 1;
    }
    return 0;
}

/* MODULE has an address, and whether the emulator is on the Linux beneath Wine. The answer is a base and a path. */
static int serve_for_system(struct connection *connection, uint32_t op, const uint64_t *words) {
    if (op != MODULE) return 0;
    struct { HMODULE base; char path[3 * PATH_UNITS]; } answer = {NULL, ""};
    wchar_t path[PATH_UNITS] = L"";
    DWORD by_address = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
    if (GetModuleHandleExW(by_address, (wchar_t *)(uintptr_t)words[0], &answer.base)) GetModuleFileNameW(answer.base, path, PATH_UNITS - 1);
    char *(*unix_name)(const wchar_t *) = (void *)GetProcAddress(GetModuleHandleW(L"kernel32.dll"), "wine_get_unix_file_name");
    char *name = words[1] && unix_name && *path ? unix_name(path) : NULL;
    if (name) strncpy(answer.path, name, sizeof answer.path - 1), HeapFree(GetProcessHeap(), 0, name);
    else WideCharToMultiByte(CP_UTF8, 0, path, -1, answer.path, sizeof answer.path, NULL, NULL);
    return transmit(connection, DATA, &answer, sizeof answer.base + strlen(answer.path));
}

BOOL WINAPI DllMain(HINSTANCE module, DWORD reason, void *reserved) {
    (void)module, (void)reserved;
    if (reason != DLL_PROCESS_ATTACH) return TRUE;
    /* With the pid, it tells this process from those of other Wine prefixes and from earlier ones. */
    LARGE_INTEGER now;
    QueryPerformanceCounter(&now);
    pid = GetCurrentProcessId(), lineage = now.QuadPart * 0x9E3779B97F4A7C15;
    char port[6], secret[2 * HALF_SECRET + 1];
    if (GetEnvironmentVariableA("FAKEPERF_PORT", port, sizeof port) - 1 < sizeof port - 1 &&
        GetEnvironmentVariableA("FAKEPERF_SECRET", secret, sizeof secret) == 2 * HALF_SECRET)
        strcat(strcat(strcpy(inherited, port), " "), secret);
    return (in_call = TlsAlloc()) != TLS_OUT_OF_INDEXES;
}
