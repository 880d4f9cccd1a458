/* The runtime on Linux: shim.c over a Unix socket, with forks and with answers that it repeats by itself. */
#define _GNU_SOURCE
#define _FILE_OFFSET_BITS 64
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "shim.c"

enum { ANSWERS = 256 };
struct answer { uint64_t id; int32_t first, second; int64_t value; uint64_t repeats; };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static __thread uint64_t thread_id; /* as this_thread in memory.py */
static __thread struct connection *in_call;
static struct answer *answers;
static const char *socket_path;
static uint64_t heir, forks;

/* ---- Memory. The kernel checks each access. */

static size_t copy(void *to, uintptr_t from, size_t size) {
    struct iovec local = {to, size}, remote = {(void *)from, size};
    long copied = syscall(SYS_process_vm_readv, (long)pid, &local, 1L, &remote, 1L, 0L);
    return copied < 0 ? 0 : (size_t)copied;
}

/* Linux reads the signal set before it rejects the request, which makes this the cheapest test of an address. */
static int readable(uintptr_t address) {
    return syscall(SYS_rt_sigprocmask, -1L, address & -(uintptr_t)8, 0L, 8L) < 0 && errno == EINVAL;
}

static size_t read_memory(void *to, uintptr_t from, size_t size) { return copy(to, from, size); }
static size_t write_memory(uintptr_t to, const void *from, size_t size) { return copy((void *)to, (uintptr_t)from, size); }

/* Not memcpy, in which a sanitizer would stop the process for a buffer that is too short. */
static void copy_unseen(char *to, const char *from, size_t size) {
    typedef uint64_t __attribute__((vector_size(32), aligned(1), may_alias)) block;
    size_t done = 0;
    for (; done + sizeof(block) <= size; done += sizeof(block)) *(block *)(to + done) = *(const volatile block *)(from + done);
    for (; done < size; done++) to[done] = ((const volatile char *)from)[done];
}

/* Faster than copy, but not in children: memory checkers would blame them for what is read ahead. */
static size_t read_ahead(char *to, uintptr_t from, size_t size, int is_string) {
    static int works = -1;
    if (host.forward && works < 0) works = !readable(8);
    if (!host.forward || !works) return copy(to, from, size);
    for (size_t done = 0, end; done < size; done = end) {
        if (!readable(from + done)) return done;
        end = done + PAGE - (from + done) % PAGE, end = end < size ? end : size;
        if (!is_string) copy_unseen(to + done, (const char *)from + done, end - done);
        else for (; done < end; done++)
            if (!(to[done] = ((const volatile char *)from)[done])) return done + 1;
    }
    return size;
}

/* ---- Threads. */

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }
static struct connection *current_connection(void) { return in_call; }
static void set_current_connection(struct connection *connection) { in_call = connection; }
static uint64_t this_thread(void) { return thread_id ? thread_id : (thread_id = syscall(SYS_gettid)); }
static uint64_t busy_milliseconds(void) { return clock() / (CLOCKS_PER_SEC / 1000); }

/* ---- Answers that never change, in a table that the emulator fills. answers.py describes it. */

static void use_answers(struct answer *table) {
    if (answers) munmap(answers, ANSWERS * sizeof *answers);
    answers = table;
}

EXPORT void fakeperf_shim_share(const char *path) {
    int fd = open(path, O_RDWR | O_CLOEXEC);
    void *table = mmap(NULL, ANSWERS * sizeof *answers, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (fd >= 0) close(fd);
    lock();
    use_answers(table == MAP_FAILED ? NULL : table);
    unlock();
}

/* Most outputs are a caller's locals, which need no check by the kernel. */
static int write_output(int32_t *output, int32_t value) {
    static __thread char *stack;
    static __thread size_t stack_size;
    pthread_attr_t attributes;
    if (!stack && !pthread_getattr_np(pthread_self(), &attributes))
        pthread_attr_getstack(&attributes, (void **)&stack, &stack_size), pthread_attr_destroy(&attributes);
    char *here = __builtin_frame_address(0), *target = (char *)output;
    if (stack <= here && here <= target && target <= stack + stack_size - sizeof value && here < stack + stack_size)
        return memcpy(output, &value, sizeof value) != NULL;
    /* Memory checkers do not see the kernel's write. */
    return copy(output, (uintptr_t)&value, sizeof value) == sizeof value && memcpy(output, &value, sizeof value);
}

int fakeperf_shim_repeat(uint64_t id, uintptr_t output, int32_t first, int32_t second) {
    int saved_errno = errno, answered = 0;
    lock();
    for (struct answer *each = answers; each && each < answers + ANSWERS; each++) {
        uint64_t its_id = __atomic_load_n(&each->id, __ATOMIC_ACQUIRE);
        if (its_id == id && each->first == first && each->second == second)
            each->repeats += answered = write_output((int32_t *)output, each->value);
        if (answered || !its_id) break;
    }
    unlock();
    errno = saved_errno;
    return answered;
}

/* ---- The socket. */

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

static size_t receive_some(struct connection *connection, void *target, size_t size) {
    ssize_t got = TEMP_FAILURE_RETRY(recv(connection->fd, target, size, 0));
    return got < 0 ? 0 : (size_t)got;
}

static int wait_a_second(struct connection *connection) { return poll(&(struct pollfd){connection->fd, POLLIN, 0}, 1, 1000); }

/* The client may have closed the descriptor, as daemons do, and may since have got its number for something else. */
static int is_usable(const struct connection *connection) {
    struct stat status;
    return !fstat(connection->fd, &status) && S_ISSOCK(status.st_mode) && status.st_ino == connection->inode;
}

static void close_socket(struct connection *connection) {
    if (is_usable(connection)) close(connection->fd);
}

static const char *path_to(int local) {
    const char *path = local ? NULL : socket_path ? socket_path : getenv("FAKEPERF_SOCKET");
    return path ? path : host.socket;
}

static int connect_to(const char *path) {
    /* Through a descriptor, since the path may be too long for sun_path. */
    int node = open(path, O_PATH | O_CLOEXEC), fd = node < 0 ? -1 : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", node);
    if (fd >= 0 && TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, sizeof address))) close(fd), fd = -1;
    int cause = errno;
    if (node >= 0) close(node);
    errno = cause;
    return fd;
}

static int open_socket(struct connection *connection) {
    const char *path = path_to(connection->local);
    if (!path) return 0;
    struct rlimit limit;
    if ((connection->fd = connect_to(path)) < 0 && errno == EMFILE && !getrlimit(RLIMIT_NOFILE, &limit)) {
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
        connection->fd = connect_to(path);
        setrlimit(RLIMIT_NOFILE, &limit);
    }
    char note[PAGE];
    /* A folder can be made with no descriptor. It tells the emulator that a call was lost. */
    if (connection->fd < 0 && (errno == EMFILE || errno == ENFILE) && snprintf(note, PAGE, "%s.lost", path) < PAGE)
        mkdir(note, 0700);
    struct stat status;
    if (connection->fd < 0 || fstat(connection->fd, &status)) return 0;
    connection->inode = status.st_ino;
    struct ucred peer;
    socklen_t size = sizeof peer;
    /* A machine in this process that has not attached wants no calls, and may never get the GIL to say so. */
    return connection->local || getsockopt(connection->fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) || peer.pid != (pid_t)pid;
}

static int serve_for_system(struct connection *connection, uint32_t op, const uint64_t *words) {
    uint64_t answer = 0;
    if (op == SHARE) fakeperf_shim_share((const char *)words);
    else if (op != LIBC) return 0;
    else answer = (uintptr_t[]){(uintptr_t)getenv, (uintptr_t)aligned_alloc, (uintptr_t)free, (uintptr_t)dlopen,
                                (uintptr_t)dlsym}[words[0]];
    return transmit(connection, DATA, &answer, sizeof answer);
}

/* ---- Forks. The parent has its state copied as it is at the fork, under the lineage that the child will give. */

static void before_fork(void) {
    int saved_errno = errno;
    uint64_t chosen = host.heir ? host.heir : host.forward ? OWN_LINEAGE
        : (lineage + ((uint64_t)pid << 32) + __atomic_add_fetch(&forks, 1, __ATOMIC_RELAXED)) * 0x9E3779B97F4A7C15;
    if (has_state && !host.forward) {
        struct connection *connection = acquire(0);
        int64_t ignored;
        release(connection, open_with(connection, FORK, &chosen, sizeof chosen) && converse(connection, NULL, &ignored));
    }
    this_thread();
    lock();
    heir = chosen;
    errno = saved_errno;
}

static void in_parent(void) { unlock(); }

static void in_child(void) {
    for (struct connection *each = connections; each; each = each->next) hang_up(each), each->busy = 0;
    if (host.forward) socket_path = host.socket, has_state = 1;
    host.forward = NULL, host.heir = host.starved = 0;
    in_call = NULL;
    use_answers(NULL);
    lineage = heir;
    pid = getpid();
    unlock();
}

__attribute__((constructor)) static void start(void) {
    pid = getpid();
    /* With the pid, it tells this program from the one that it replaced. */
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    lineage = ((uint64_t)now.tv_sec * 1000000000 + now.tv_nsec) * 0x9E3779B97F4A7C15;
    /* Kept, since a client may clear its environment. */
    const char *path = getenv("FAKEPERF_SOCKET");
    socket_path = path ? strdup(path) : NULL;
    pthread_atfork(before_fork, in_parent, in_child);
}

/* ---- For the emulator in this process: a count that changes with the loaded libraries. */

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
