// The one part that every process of the program gets, through LD_PRELOAD. It has no thread-local storage, needs no
// library, replaces no function and calls none until the CUDA driver is loaded. Only then does it load the tracer.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stddef.h>

#define WEAK __attribute__((weak))

// Weak, since musl and older glibc lack some of them.
extern struct r_debug _r_debug WEAK;
extern char **environ WEAK;
void *dlopen(const char *path, int flags) WEAK;
void *dlsym(void *library, const char *name) WEAK;
char *dlerror(void) WEAK;

// What follows `prefix` in `text`, or null.
static const char *after(const char *text, const char *prefix) {
  while (*prefix)
    if (*text++ != *prefix++) return NULL;
  return text;
}

// The variables WARPLENS_TRACE_*, one after another. Copied, because programs clear and overwrite their environment.
static char settings[16384];
static const char *tracer_path;

static void keep_settings(void) {
  char *to = settings;
  for (char **entry = environ; entry && *entry; entry++) {
    const char *end = after(*entry, "WARPLENS_TRACE_");
    while (end && *end) end++;
    if (!end || end - *entry + 1 >= settings + sizeof settings - to) continue;
    const char *copy = to;
    for (const volatile char *from = *entry; from <= end;) *to++ = *from++;
    if (!tracer_path) tracer_path = after(copy, "WARPLENS_TRACE_LIBRARY=");
  }
}

static bool has_driver(void) {
  for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
    const char *name = map->l_name;
    for (const char *at = name; *at; at++)
      if (*at == '/') name = at + 1;
    if (after(name, "libcuda.so")) return true;
  }
  return false;
}

static void on_library_start(void) {
  static void (*enter)(const char *settings, struct link_map *first);
  static bool tried;
  if (!&_r_debug || !&environ || !dlopen) return;
  if (!settings[0]) keep_settings();
  if (!tried && tracer_path && has_driver()) {
    tried = true;
    void *tracer = dlopen(tracer_path, RTLD_NOW | RTLD_NODELETE);
    if (tracer) enter = dlsym(tracer, "warplens_enter");
    else dlerror();
  }
  if (enter) enter(settings, _r_debug.r_map);
}

// A library's start-up code calls this, gprof's hook, if anything defines it. By then the library and all that came
// with it are relocated, its constructors have not run, and no other thread can load or unload one.
void __gmon_start__(void) __attribute__((alias("on_library_start")));

// A program built with -pg has its own hook, so the driver's arrival would go unnoticed.
__attribute__((constructor)) static void start(void) {
  void (*volatile hook)(void) = __gmon_start__;
  if (hook != on_library_start && dlopen && !dlopen("libcuda.so.1", RTLD_LAZY)) dlerror();
  on_library_start();
}

// AddressSanitizer refuses to start behind a preloaded library, in case that replaces malloc. ASAN_OPTIONS says the
// same, for a program with its own defaults; this is for a script that sets that variable anew.
const char *__asan_default_options(void) { return "verify_asan_link_order=0"; }
