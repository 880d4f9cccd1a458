/* For LD_AUDIT: sends every search for a vendor library to its drop-in, even one by RPATH, by absolute path or
   through a link.
   It uses no libc, which the loader would have to load a second time. The build appends `redirects`. */
#include <stdint.h>

struct redirect { const char *name, *path; };
extern const struct redirect redirects[];

enum { PATH_BYTES = 4096, MOST_LINKS = 8 };

static long read_link(const char *path, char *target, long size) {
    long result = -1;
#if defined(__x86_64__)
    __asm__ volatile("syscall" : "=a"(result) : "a"(89L), "D"(path), "S"(target), "d"(size) : "rcx", "r11", "memory");
#elif defined(__i386__)
    __asm__ volatile("int $0x80" : "=a"(result) : "a"(85L), "b"(path), "c"(target), "d"(size) : "memory");
#endif
    return result;
}

static const char *base_name(const char *path) {
    const char *base = path;
    for (; *path; path++)
        if (*path == '/') base = path + 1;
    return base;
}

/* The redirect with the longest name that `file` is, or is a numbered version of. */
static const char *drop_in_for(const char *file) {
    const char *best = 0, *best_end = file;
    for (const struct redirect *redirect = redirects; redirect->name; redirect++) {
        const char *at = file, *wanted = redirect->name;
        while (*wanted && *at == *wanted) at++, wanted++;
        int matches = !*wanted && (!*at || (*at == '.' && at[1] >= '0' && at[1] <= '9'));
        if (matches && at > best_end) best = redirect->path, best_end = at;
    }
    return best;
}

__attribute__((visibility("default"))) unsigned la_version(unsigned version) { return version; }

__attribute__((visibility("default"))) const char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag) {
    (void)cookie, (void)flag;
    char path[PATH_BYTES], target[PATH_BYTES];
    const char *link = name, *found = drop_in_for(base_name(name));
    for (int links = 0; !found && base_name(name) != name && links < MOST_LINKS; links++) {
        long length = read_link(link, target, PATH_BYTES), at = length > 0 && *target != '/' ? base_name(link) - link : 0;
        if (length <= 0 || at + length >= PATH_BYTES) break;
        /* Volatile, or the compiler would call memcpy. */
        for (long i = 0; i < at + length; i++) ((volatile char *)path)[i] = i < at ? link[i] : target[i - at];
        path[at + length] = 0;
        found = drop_in_for(base_name(link = path));
    }
    return found ? found : name;
}
