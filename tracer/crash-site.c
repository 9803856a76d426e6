// Logs the Python stack of a thread that has crashed, when the monitor asks. Its core holds only native frames.
#include "journal.h"
#include "log.h"
#include "python-stack.h"

extern void (*warplens_on_crash)(void) __attribute__((weak, visibility("default")));

static void log_python_stack(void) {
  // The thread may have crashed with the lock held.
  if (!lock_comes_free() || !log_lock()) return;
  u32 site = python_site(0);
  unlock();
  if (site) journal_event("python", site);
}

__attribute__((constructor)) static void offer(void) {
  if (&warplens_on_crash) warplens_on_crash = log_python_stack;
}
