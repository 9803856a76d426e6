// cuda-gdb stops the program when the runtime reports a failed call. If a kernel has just faulted or reached a
// breakpoint, cuda-gdb then runs past that, or kills the program. So the failure is held back while the latest launch
// is unfinished. That kernel may be waiting for the host, so each wait has an end, and so has their number.
#include "settle.h"
#include "cuda-abi.h"
#include "driver.h"
#include "pause.h"

// The fault of a full GPU takes half a second to be reported.
enum { POLL_NS = 5000000, MOST_POLLS = 400, MOST_FRUITLESS_WAITS = 4 };

// The stream of the latest launch, plus one.
static u64 busy;
// The process in which a thread is asking about that stream, which must not be destroyed meanwhile.
static long asking_in;

void note_launch(u64 stream) { __atomic_store_n(&busy, stream + 1, __ATOMIC_RELAXED); }

void forget_launch(void) {
  __atomic_store_n(&busy, 0, __ATOMIC_SEQ_CST);
  while (__atomic_load_n(&asking_in, __ATOMIC_SEQ_CST) == SYSTEM(SYS_getpid)) SYSTEM(SYS_sched_yield);
}

static bool is_unfinished(void) {
  if (open_captures || !current_place().context) return false;
  long process = SYSTEM(SYS_getpid);
  if (__atomic_exchange_n(&asking_in, process, __ATOMIC_SEQ_CST) == process) return true;
  u64 stream = __atomic_load_n(&busy, __ATOMIC_SEQ_CST);
  bool unfinished = stream && ask_driver(QUERY_STREAM, stream - 1, 0, 0, 0) == ABI_ERROR_NOT_READY;
  __atomic_store_n(&asking_in, 0, __ATOMIC_SEQ_CST);
  return unfinished;
}

// The answer to a poll, or the news of a fault.
static bool tells_of_kernel(int result) {
  return result == ABI_ERROR_NOT_READY || is_sticky(result);
}

void settle(int result) {
  static const long interval[] = {0, POLL_NS};
  static u32 fruitless;
  if (!busy || tells_of_kernel(result) || fruitless >= MOST_FRUITLESS_WAITS) return;
  if (!setting("WARPLENS_TRACE_CONTROL=") || !is_debugged()) return;
  u32 polls = 0;
  for (; polls < MOST_POLLS && is_unfinished(); polls++) SYSTEM(SYS_nanosleep, interval);
  fruitless += polls == MOST_POLLS;
  forget_launch();
}
