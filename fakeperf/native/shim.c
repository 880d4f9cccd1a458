/* Forwards calls to the emulator: in this process if one has attached, else over a socket. It holds no rule.
   protocol.py describes the messages. */
#define _GNU_SOURCE
#include "shim.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

enum { HELLO = 1, CALL, DATA, UNWRITABLE, WELCOME, PEEK, POKE, ALLOCATE, INVOKE, LOOKUP, RETURN };
enum { PAGE = 4096, CALL_BYTES = 4096, STRING_BYTES = 256, INBOX_BYTES = 1024 };

struct header { uint32_t op, size; };
struct call { uint64_t library, return_address, thread, id, name; uint32_t pid, arguments_size; };
struct region { uint64_t address, size; };
struct invocation { uint64_t function, string_mask, words[4]; };

struct connection {
    struct connection *next;
    int fd, busy;
    size_t start, end;
    char inbox[INBOX_BYTES];
};

EXPORT int64_t (*fakeperf_shim_forward)(const char *message, size_t size);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct connection *connections, *heir;
static __thread struct connection *current; /* so that a call from a callback nests on the same connection */
static uint64_t process_key, heir_key;
static pid_t pid;
static int lost;

/* ---- Memory. The kernel checks each access, so a bad pointer gives a short count instead of a crash. */

static size_t copy(void *to, uintptr_t from, size_t size) {
    struct iovec local = {to, size}, remote = {(void *)from, size};
    long copied = syscall(SYS_process_vm_readv, (long)pid, &local, 1L, &remote, 1L, 0L);
    return copied < 0 ? 0 : (size_t)copied;
}

/* Linux reads the signal set before it rejects the request, which makes this the cheapest test of an address. */
static int readable(uintptr_t address) {
    return syscall(SYS_rt_sigprocmask, -1L, address & -(uintptr_t)8, 0L, 8L) < 0 && errno == EINVAL;
}

/* As copy, but faster. Not for children: memory checkers would blame them for what is read ahead. */
static size_t copy_in_process(char *to, uintptr_t from, size_t size, int is_string) {
    static int works = -1;
    if (works < 0) works = !readable(8);
    if (!works) return copy(to, from, size);
    for (size_t done = 0; done < size; done++) {
        if ((!done || (from + done) % PAGE == 0) && !readable(from + done)) return done;
        if (!(to[done] = ((const volatile char *)from)[done]) && is_string) return done + 1;
    }
    return size;
}

static size_t describe_call(char *message, const struct function *library, int index, const char *arguments,
                            size_t arguments_size, void *return_address) {
    const struct function *function = &library[index];
    struct call call = {(uintptr_t)library, (uintptr_t)return_address, (uintptr_t)pthread_self(), function->id,
                        (uintptr_t)function->name, pid, arguments_size};
    char *end = mempcpy(mempcpy(message, &call, sizeof call), arguments, arguments_size);

    const char *last_struct = NULL;
    size_t last_size = 0;
    for (const struct fetch *fetch = function->fetches; fetch->source != FETCH_END; fetch++) {
        int from_arguments = fetch->source == FETCH_FROM_ARGUMENTS;
        size_t wanted = fetch->size ? fetch->size : STRING_BYTES;
        uintptr_t address = 0;
        if (from_arguments || fetch->offset + sizeof address <= last_size)
            memcpy(&address, (from_arguments ? arguments : last_struct) + fetch->offset, sizeof address);
        char *data = end + sizeof(struct region);
        struct region region = {address, 0};
        if (address >= PAGE && data + wanted <= message + CALL_BYTES)
            region.size = fakeperf_shim_forward ? copy_in_process(data, address, wanted, !fetch->size)
                                                : copy(data, address, wanted);
        if (from_arguments) last_struct = data, last_size = region.size;
        if (!fetch->size && strnlen(data, region.size) < region.size) region.size = strlen(data) + 1;
        if (region.size) end = (char *)mempcpy(end, &region, sizeof region) + region.size;
    }
    return end - message;
}

EXPORT uintptr_t fakeperf_shim_lookup(const struct function *library, uint64_t id) {
    while (library->name && library->id != id) library++;
    return (uintptr_t)library->stub;
}

/* ---- The socket. Each function returns 0 if the emulator cannot be reached. */

static int transmit(struct connection *connection, uint32_t op, const void *body, size_t size) {
    struct header header = {op, size};
    struct iovec parts[] = {{&header, sizeof header}, {(void *)body, size}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
    while (parts[0].iov_len + parts[1].iov_len) {
        ssize_t sent = sendmsg(connection->fd, &message, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR) return 0;
        for (struct iovec *part = parts; sent > 0; part++) {
            size_t taken = (size_t)sent < part->iov_len ? (size_t)sent : part->iov_len;
            part->iov_base = (char *)part->iov_base + taken, part->iov_len -= taken, sent -= taken;
        }
    }
    return 1;
}

static int receive(struct connection *connection, void *target, size_t size) {
    for (;;) {
        size_t waiting = connection->end - connection->start, taken = waiting < size ? waiting : size;
        target = mempcpy(target, connection->inbox + connection->start, taken);
        connection->start += taken, size -= taken;
        if (!size) return 1;
        int direct = size >= INBOX_BYTES;
        ssize_t got = recv(connection->fd, direct ? target : connection->inbox, direct ? size : INBOX_BYTES, 0);
        if (got < 0 && errno == EINTR) continue;
        if (got <= 0) return 0;
        if (direct) target = (char *)target + got, size -= got;
        else connection->start = 0, connection->end = got;
    }
}

static void discard(struct connection *connection) {
    close(connection->fd);
    free(connection);
}

/* Joins the process `*key`, or starts one if that is 0; with `forking`, starts a copy of it. */
static struct connection *dial(uint64_t *key, int forking) {
    const char *path = getenv("FAKEPERF_SOCKET");
    struct connection *connection = path ? calloc(1, sizeof *connection) : NULL;
    if (!connection) return NULL;
    /* Through a descriptor, since the path may be too long for sun_path. */
    int node = open(path, O_PATH | O_CLOEXEC);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", node);
    connection->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int connected = !TEMP_FAILURE_RETRY(connect(connection->fd, (struct sockaddr *)&address, sizeof address));
    close(node);

    struct { uint64_t key; uint32_t pointer_size, forking; } hello = {*key, sizeof(void *), forking};
    struct { struct header header; uint64_t key; } welcome;
    if (connected && transmit(connection, HELLO, &hello, sizeof hello) && receive(connection, &welcome, sizeof welcome)) {
        *key = welcome.key;
        return connection;
    }
    discard(connection);
    return NULL;
}

/* Connections are pooled and never closed, so the emulator takes the end of any for the end of the process. */
static struct connection *acquire(void) {
    pthread_mutex_lock(&lock);
    struct connection *connection = connections;
    while (connection && connection->busy) connection = connection->next;
    if (!connection && !lost && (connection = dial(&process_key, 0)))
        connection->next = connections, connections = connection;
    if (connection) connection->busy = 1;
    pthread_mutex_unlock(&lock);
    return connection;
}

static void release(struct connection *connection, int healthy) {
    pthread_mutex_lock(&lock);
    if (connection && healthy) connection->busy = 0;
    if (!healthy && !lost++)
        fputs("fakeperf: no emulator answers, so calls fail. Start this program with `fakeperf run -- COMMAND`, "
              "or load the library while a machine is active.\n", stderr);
    pthread_mutex_unlock(&lock);
}

static uint64_t invoke(const char *body) {
    struct invocation invocation;
    memcpy(&invocation, body, sizeof invocation);
    uintptr_t words[4];
    for (int i = 0; i < 4; i++) words[i] = invocation.words[i] + (invocation.string_mask >> i & 1 ? (uintptr_t)body : 0);
    int (*function)(uintptr_t, uintptr_t, uintptr_t, uintptr_t) = (void *)(uintptr_t)invocation.function;
    return function(words[0], words[1], words[2], words[3]);
}

/* Serves the emulator's requests until it gives the call's result. */
static int converse(struct connection *connection, const struct function *library, int64_t *result) {
    uint64_t unwritable = 0;
    for (int healthy = 1; healthy;) {
        struct header header;
        if (!receive(connection, &header, sizeof header)) return 0;
        uint64_t answer = 0, *words = malloc(header.size + 1);
        char *body = (char *)words;
        healthy = body && receive(connection, body, header.size);
        if (healthy) switch (header.op) {
        case RETURN:
            if (!unwritable) {
                *result = words[0];
                free(body);
                return 1;
            }
            healthy = transmit(connection, UNWRITABLE, &unwritable, sizeof unwritable);
            unwritable = 0;
            break;
        case POKE: {
            size_t size = header.size - sizeof *words, written = copy((void *)(uintptr_t)words[0], (uintptr_t)&words[1], size);
            if (written < size && !unwritable) unwritable = words[0] + written;
            break;
        }
        case PEEK: {
            char *data = malloc(words[1]);
            healthy = data && transmit(connection, DATA, data, copy(data, words[0], words[1]));
            free(data);
            break;
        }
        case ALLOCATE: {
            /* Chained, so that leak checkers see the blocks as reachable. */
            static void *blocks;
            void **block = malloc(sizeof(uint64_t) + header.size);
            if ((healthy = block != NULL)) {
                *block = __atomic_exchange_n(&blocks, block, __ATOMIC_RELAXED);
                answer = (uintptr_t)memcpy((char *)block + sizeof(uint64_t), body, header.size);
            }
            healthy = healthy && transmit(connection, DATA, &answer, sizeof answer);
            break;
        }
        case INVOKE:
        case LOOKUP:
            answer = header.op == INVOKE ? invoke(body) : fakeperf_shim_lookup(library, words[0]);
            healthy = transmit(connection, DATA, &answer, sizeof answer);
            break;
        default:
            healthy = 0;
        }
        free(body);
    }
    return 0;
}

int64_t fakeperf_shim_call(const struct function *library, int index, const void *arguments, size_t arguments_size,
                           void *return_address) {
    int saved_errno = errno;
    char message[CALL_BYTES];
    size_t size = describe_call(message, library, index, arguments, arguments_size, return_address);
    int64_t result = library[index].unavailable, (*forward)(const char *, size_t) = fakeperf_shim_forward;
    if (forward) {
        result = forward(message, size);
    } else {
        struct connection *outer = current, *connection = current = outer ? outer : acquire();
        int healthy = connection && transmit(connection, CALL, message, size) && converse(connection, library, &result);
        current = outer;
        if (!outer) release(connection, healthy);
    }
    errno = saved_errno;
    return result;
}

/* ---- Forks. The parent dials for the child, so the state is copied as it is at the fork. */

static void before_fork(void) {
    pthread_mutex_lock(&lock);
    heir_key = process_key;
    heir = process_key && !lost ? dial(&heir_key, 1) : NULL;
}

static void in_parent(void) {
    if (heir) discard(heir);
    pthread_mutex_unlock(&lock);
}

static void in_child(void) {
    for (; connections; connections = connections->next) close(connections->fd), connections->fd = -1;
    connections = heir;
    current = NULL;
    process_key = heir ? heir_key : 0;
    pid = getpid();
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void start(void) {
    pid = getpid();
    pthread_atfork(before_fork, in_parent, in_child);
}

/* ---- For the emulator in this process: the loaded libraries, and a count that changes with them. */

static int count_loads(struct dl_phdr_info *info, size_t size, void *loads) {
    (void)size;
    *(uint64_t *)loads = info->dlpi_adds + info->dlpi_subs;
    return 1;
}

EXPORT uint64_t fakeperf_shim_loads(void) {
    uint64_t loads = 0;
    dl_iterate_phdr(count_loads, &loads);
    return loads;
}
