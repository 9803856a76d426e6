// The driver lets no debugger read the last, partial page of a large allocation, but another process can copy it
// through an IPC handle. So under the debugger such allocations are listed in the file PID.ends, for tracer/read-end.
#pragma once
#include "system.h"

struct ipc_handle {
  u8 bytes[64];
};

// One entry of the file. It is unused while `bytes` is 0.
struct allocation_end {
  u64 address, bytes;
  u8 device_uuid[16];
  struct ipc_handle handle;
};

enum { END_PAGE_BYTES = 4096 };

struct call;
// After a call that has succeeded. Call it without the lock.
void track_allocation_ends(const struct call *call);
