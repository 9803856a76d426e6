// Which calls outlive the rest of the log. These need the lock.
#pragma once
#include "calls.h"

// Until it returns.
void keep_running(const struct call *call, u32 id);

struct outcome {
  u32 id;
  int result;
  bool failed;
  // Of a launch: its kernel's id, and whether it only went into a graph.
  u32 kernel;
  bool captured;
  // As in the call's Return record.
  const u64 *outputs;
  size_t output_count;
};
void keep_returned(const struct call *call, const struct outcome *outcome);
