// Has the driver write a dump when a kernel faults, with as much in it as time and the disk allow. Call these without
// the lock, and with the context in question current.
#pragma once
#include "calls.h"

// In the log, where docs/trace-format.md gives the numbers.
enum dump_plan {
  NO_PLAN,
  WITH_GLOBAL_MEMORY,
  WITH_THREAD_MEMORY,
  REGISTERS_ONLY,
  // The rest give no dump of the tracer's.
  NO_ROOM,
  USERS_OWN,
  OVERRIDDEN,
  NO_WITNESS,
  UNSUPPORTED
};

static inline bool gives_dump(enum dump_plan plan) { return plan != NO_PLAN && plan < NO_ROOM; }

// Whether this run is to write dumps.
bool wants_dumps(void);
// After a call that succeeded. Says whether plans may have to change.
bool count_memory(const struct call *call);
// Gives the plan that the driver now has, and logs it if it is another than `current`.
enum dump_plan plan_dump(enum dump_plan current, u32 sm_count);
void log_plan(enum dump_plan plan);

struct dump_progress {
  bool has_begun, is_whole;
  u64 bytes;
};
struct dump_progress dump_progress(void);
