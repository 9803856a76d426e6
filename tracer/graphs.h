// The kernels of graphs. Call these without the lock.
#pragma once
#include "calls.h"

// Launch `id` has just become a node of the graph that its stream is captured into.
void note_capture(u64 stream, u32 id);
// These two do nothing for a call that is not about graphs.
void before_graph_call(const struct call *call);
// After its success has been logged.
void after_graph_call(const struct call *call, u32 id);
