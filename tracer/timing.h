// GPU times from CUPTI, which works only without the debugger.
#pragma once
#include "calls.h"

// Whether WARPLENS_TRACE_CUPTI lists the libraries to try. If not, the rest do nothing.
bool wants_timing(void);
// Before and after the first cuInit.
void start_timing(void);
void start_flushing_times(void);
// After a wait: logs the times of what has finished, in case the program now dies or leaves by _exit.
void collect_times(void);
// Makes a call of the program's own to CUPTI, which the tracer gives up for it.
int call_for_profiler(struct call *call);
