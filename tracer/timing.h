// GPU times from CUPTI, which works only without the debugger.
#pragma once
#include "system.h"

// Around the first cuInit. Both do nothing unless WARPLENS_TRACE_CUPTI lists the libraries to try.
void start_timing(void);
void flush_timing_at_exit(void);
