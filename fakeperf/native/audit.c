/* For LD_AUDIT: sends every search for a vendor library to its drop-in, even one by RPATH or by absolute path.
   It uses no libc, which the loader would have to load a second time. The build appends `redirects`. */
#include <stdint.h>

struct redirect { const char *name, *path; };
extern const struct redirect redirects[];

static int equal(const char *a, const char *b) {
    while (*a && *a == *b) a++, b++;
    return *a == *b;
}

__attribute__((visibility("default"))) unsigned la_version(unsigned version) { return version; }

__attribute__((visibility("default"))) const char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag) {
    (void)cookie, (void)flag;
    const char *base = name;
    for (const char *at = name; *at; at++)
        if (*at == '/') base = at + 1;
    for (const struct redirect *redirect = redirects; redirect->name; redirect++)
        if (equal(base, redirect->name)) return redirect->path;
    return name;
}
