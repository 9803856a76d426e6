// Warplens says where to stop in a file that both sides keep mapped or rewrite in place, so that it can change while
// the program runs and costs no system call. It is one line of words: w1 watches memory; nN breaks at launch N, kN at
// kernel N, and uN at any kernel from N on.
#include "pause.h"
#include "cuda-abi.h"
#include "driver.h"
#include "log.h"
#include <fcntl.h>
#include <sys/mman.h>

enum { CONTROL_BYTES = 4096 };

static const char *control(void) {
  static const char *mapped;
  const char *words = __atomic_load_n(&mapped, __ATOMIC_ACQUIRE);
  if (words) return words;
  const char *path = setting("WARPLENS_TRACE_CONTROL=");
  long file = path ? SYSTEM(SYS_open, path, O_RDONLY | O_CLOEXEC) : -1;
  // The rest of the file's page reads as zeros, but an empty file has no page.
  if (file >= 0 && SYSTEM(SYS_lseek, file, 0, SEEK_END) > 0)
    words = map_memory(CONTROL_BYTES, PROT_READ, MAP_SHARED, (int)file);
  if (file >= 0) SYSTEM(SYS_close, file);
  __atomic_store_n(&mapped, words ? words : "", __ATOMIC_RELEASE);
  return mapped;
}

static bool has_word(char letter, u64 least, u64 most) {
  for (const char *at = control(); *at && *at != '\n';) {
    char found = *at++;
    if (found != letter) continue;
    u64 number = read_number(&at);
    if (number >= least && number <= most) return true;
  }
  return false;
}

bool breaks_at_launch(u32 number, u32 kernel) {
  return has_word('n', number, number) || (kernel && (has_word('k', kernel, kernel) || has_word('u', 0, kernel)));
}

bool watches_memory(void) { return has_word('w', 1, 1); }

// A trap would kill a child process, or a program that the debugger has let go of.
static bool is_debugged(void) {
  char status[1024] = {0};
  long file = SYSTEM(SYS_open, "/proc/self/status", O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  SYSTEM(SYS_read, file, status, sizeof status - 1);
  SYSTEM(SYS_close, file);
  for (const char *at = status; *at; at++)
    if (starts_with(at, "\nTracerPid:\t")) return !starts_with(at, "\nTracerPid:\t0");
  return false;
}

void pause_at(u32 call, bool after) {
  if (call == NO_CALL || !is_debugged()) return;
  if (!open_captures && current_place().context) ask_driver(SYNCHRONISE, 0, 0, 0, 0);
  if (!log_lock()) return;
  u32 fields[] = {call, after};
  bool logged = log_write(PAUSE, fields, sizeof fields, ESSENTIAL);
  unlock();
  if (logged) __asm__ volatile("int3");
}

// cuda-gdb stops the program when the runtime reports a failed call. If a kernel has faulted or reached a breakpoint and
// the driver has not yet noticed, cuda-gdb then runs past that, or kills the program. Sleeping does not make the driver
// notice, but waiting for the device does. So a failure that follows a launch is held back while the default stream is
// busy. The wait has an end, since a kernel may be waiting for the host. Only so many failures are ever reported.
enum { POLL_NS = 1000000, MOST_POLLS = 250, MOST_WAITS = 64 };

static bool launched;

void note_launch(void) { __atomic_store_n(&launched, true, __ATOMIC_RELAXED); }

void let_kernels_speak(int result) {
  static u32 waits;
  static const long interval[] = {0, POLL_NS};
  // Higher codes are an answer to a poll, or tell of a fault that the driver has noticed.
  if (result >= ABI_ERROR_NOT_READY && result != ABI_ERROR_LAUNCH_OUT_OF_RESOURCES) return;
  if (!__atomic_exchange_n(&launched, false, __ATOMIC_RELAXED) || !setting("WARPLENS_TRACE_CONTROL=")) return;
  if (open_captures || !current_place().context || __atomic_fetch_add(&waits, 1, __ATOMIC_RELAXED) >= MOST_WAITS) return;
  for (u32 poll = 0; poll < MOST_POLLS && ask_driver(IS_IDLE, 0, 0, 0, 0) == ABI_ERROR_NOT_READY; poll++)
    SYSTEM(SYS_nanosleep, interval);
}
