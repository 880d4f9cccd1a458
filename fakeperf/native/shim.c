/* Forwards calls to the emulator: in this process if one has attached, else over a socket. It holds no rule.
   protocol.py describes the messages. Each platform's system.c includes this file, and defines what it declares. */
#include "shim.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HELLO = 1, CALL, DATA, UNWRITABLE, FORK, PEEK, POKE, ALLOCATE, INVOKE, LOOKUP, RETURN, CONFIRM, LIBC = 15, SHARE, MODULE };
enum { OWN_LINEAGE = 1, IDLE_PATIENCE = 5, BUSY_PATIENCE = 30 };
enum { PAGE = 4096, CALL_BYTES = 4096, STRING_BYTES = 256, INBOX_BYTES = 1024 };

struct header { uint32_t op, size; };
struct call { uint64_t library, return_address, thread, id, name; uint32_t pid, arguments_size; };
struct region { uint64_t address, size; };
struct invocation { uint64_t function, string_mask, words[4]; };
struct hello { uint64_t lineage; uint32_t pid; uint16_t pointer_size, long_size; };

struct connection {
    struct connection *next;
    intptr_t fd;
    int busy;
    int local; /* to the emulator in this very process */
    uint64_t inode;
    size_t start, end;
    char inbox[INBOX_BYTES];
};

typedef struct object *object; /* Python's */

/* Set by an emulator in this process: same_process.py has the same struct. */
EXPORT struct {
    volatile object forward;      /* the Python function that serves calls */
    const struct python *python;
    const char *socket;
    uint64_t heir;                /* the lineage of the fork that is about to be made */
    volatile uint64_t heartbeat;  /* moves whenever Python can run */
    volatile uint64_t starved;    /* calls given up because it could not */
} fakeperf_shim_host;
#define host fakeperf_shim_host

static struct connection *connections;
static uint64_t lineage;
static uint32_t pid;
static int has_state, complained;

/* ---- The system's part. A bad pointer gives a short count, not a crash. The socket's functions give 0 on failure. */

static size_t read_memory(void *to, uintptr_t from, size_t size);
static size_t read_ahead(char *to, uintptr_t from, size_t size, int is_string);
static size_t write_memory(uintptr_t to, const void *from, size_t size);
static void lock(void), unlock(void);
static uint64_t this_thread(void), busy_milliseconds(void);
/* The one that this thread is in a call on, so that a call from a callback nests on it. */
static struct connection *current_connection(void);
static void set_current_connection(struct connection *connection);
static int open_socket(struct connection *connection), is_usable(const struct connection *connection);
static void close_socket(struct connection *connection);
static int transmit(struct connection *connection, uint32_t op, const void *body, size_t size);
static size_t receive_some(struct connection *connection, void *target, size_t size);
/* Positive once there is something to receive, and 0 after a second without. */
static int wait_a_second(struct connection *connection);
/* For the messages that only one system knows. */
static int serve_for_system(struct connection *connection, uint32_t op, const uint64_t *words);

#include "python.c"

/* ---- Calls. */

static char *append(void *end, const void *data, size_t size) { return (char *)memcpy(end, data, size) + size; }

static size_t describe_call(char *message, const struct function *library, int index, const char *arguments,
                            size_t arguments_size, void *return_address) {
    const struct function *function = &library[index];
    struct call call = {(uintptr_t)library, (uintptr_t)return_address, this_thread(), function->id,
                        (uintptr_t)function->name, pid, arguments_size};
    char *end = append(append(message, &call, sizeof call), arguments, arguments_size);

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
            region.size = read_ahead(data, address, wanted, !fetch->size);
        if (from_arguments) last_struct = data, last_size = region.size;
        if (!fetch->size && memchr(data, 0, region.size)) region.size = strlen(data) + 1;
        if (region.size) end = append(end, &region, sizeof region) + region.size;
    }
    return end - message;
}

EXPORT uintptr_t fakeperf_shim_lookup(const struct function *library, uint64_t id) {
    while (library->name && library->id != id) library++;
    return (uintptr_t)library->stub;
}

/* ---- The conversation. Each function returns 0 if the emulator cannot be reached. */

/* The emulator in this process needs the GIL. A thread that holds it while it waits for ours would do so for ever. */
static int await_python(struct connection *connection) {
    static uint64_t given_up_at = -1;
    for (int patience = BUSY_PATIENCE; patience > 0 && host.heartbeat != given_up_at;) {
        uint64_t heartbeat = host.heartbeat, before = busy_milliseconds();
        int ready = wait_a_second(connection);
        if (ready > 0) return 1;
        if (heartbeat != host.heartbeat) patience = BUSY_PATIENCE;
        else if (!ready) patience -= busy_milliseconds() - before > 100 ? 1 : BUSY_PATIENCE / IDLE_PATIENCE;
    }
    given_up_at = host.heartbeat;
    host.starved++;
    return 0;
}

static int receive(struct connection *connection, void *target, size_t size) {
    for (;;) {
        size_t waiting = connection->end - connection->start, taken = waiting < size ? waiting : size;
        target = append(target, connection->inbox + connection->start, taken);
        connection->start += taken, size -= taken;
        if (!size) return 1;
        if (connection->local && !await_python(connection)) return 0;
        int direct = size >= INBOX_BYTES;
        size_t got = receive_some(connection, direct ? target : connection->inbox, direct ? size : INBOX_BYTES);
        if (!got) return 0;
        if (direct) target = (char *)target + got, size -= got;
        else connection->start = 0, connection->end = got;
    }
}

static void hang_up(struct connection *connection) {
    close_socket(connection);
    connection->fd = -1;
    connection->start = connection->end = 0;
}

static int dial(struct connection *connection) {
    struct hello hello = {connection->local ? OWN_LINEAGE : lineage, pid, sizeof(void *), sizeof(long)};
    hang_up(connection);
    return open_socket(connection) && transmit(connection, HELLO, &hello, sizeof hello);
}

static struct connection *acquire(int local) {
    lock();
    struct connection *connection = connections;
    while (connection && (connection->busy || connection->local != local)) connection = connection->next;
    if (!connection && (connection = calloc(1, sizeof *connection))) {
        connection->fd = -1, connection->local = local;
        connection->next = connections, connections = connection;
    }
    if (connection) connection->busy = 1;
    unlock();
    return connection;
}

static void release(struct connection *connection, int healthy) {
    if (!connection) return;
    if (!healthy) hang_up(connection);
    __atomic_store_n(&connection->busy, 0, __ATOMIC_RELEASE);
}

/* Dials again if need be: the machine that the last call reached may have made way for another. */
static int open_with(struct connection *connection, uint32_t op, const void *body, size_t size) {
    if (!connection) return 0;
    return (is_usable(connection) && transmit(connection, op, body, size)) ||
           (dial(connection) && transmit(connection, op, body, size));
}

static uint64_t invoke(const char *body) {
    struct invocation invocation;
    memcpy(&invocation, body, sizeof invocation);
    uintptr_t words[4];
    for (int i = 0; i < 4; i++) words[i] = invocation.words[i] + (invocation.string_mask >> i & 1 ? (uintptr_t)body : 0);
    /* Where the function returns less, the emulator ignores the upper bits. */
    uint64_t (*function)(uintptr_t, uintptr_t, uintptr_t, uintptr_t) = (void *)(uintptr_t)invocation.function;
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
        case CONFIRM:
            healthy = transmit(connection, DATA, &unwritable, sizeof unwritable);
            unwritable = 0;
            break;
        case POKE: {
            size_t size = header.size - sizeof *words, written = write_memory(words[0], &words[1], size);
            if (written < size && !unwritable) unwritable = words[0] + written;
            break;
        }
        case PEEK: {
            char *data = malloc(words[1]);
            healthy = data && transmit(connection, DATA, data, read_memory(data, words[0], words[1]));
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
            healthy = serve_for_system(connection, header.op, words);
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
    int64_t result = library[index].unavailable;
    object forward = host.forward;
    struct connection *current = current_connection();
    if (forward && !current && host.python->PyGILState_GetThisThreadState()) {
        result = forward_to_python(forward, &library[index], message, sizeof(struct call) + arguments_size, size);
    } else if (current) {
        if (transmit(current, CALL, message, size)) converse(current, library, &result);
    } else {
        struct connection *connection = acquire(forward != NULL);
        set_current_connection(connection);
        int healthy = open_with(connection, CALL, message, size) && converse(connection, library, &result);
        set_current_connection(NULL);
        release(connection, healthy);
        has_state |= healthy && !forward;
        if (!healthy && !forward && !complained) fputs(NO_EMULATOR, stderr), fflush(stderr);
        complained = !healthy;
    }
    errno = saved_errno;
    return result;
}
