// Puts CUPTI's records of kernels and copies into the log.
#pragma once
#include "system.h"

typedef int cupti_function(u64, u64, u64);

// One moment, on CUPTI's clock and on the log's.
struct moment {
  u64 cupti, log;
};

struct timebase {
  struct moment origin;
  double tick_ns;
};

// These take CUPTI's cuptiGetTimestamp and cuptiActivityGetNextRecord. Call them without the lock.
struct moment read_clocks(cupti_function *timestamp);
void log_activities(cupti_function *next_record, const u8 *buffer, size_t filled, const struct timebase *timebase);
