// Kernels by their handles, which are either a CUfunction or a CUkernel. Call these without the lock.
#pragma once
#include "system.h"

enum handle_kind { UNSEEN_HANDLE, FUNCTION_HANDLE, KERNEL_HANDLE };

struct parameter {
  u32 offset, size;
};

struct kernel {
  u64 handle;
  enum handle_kind kind;
  // In the log; 0 if the driver does not know the handle.
  u32 id;
  // A text.
  u32 name;
  u32 parameter_count, parameter_bytes;
  const struct parameter *parameters;
  bool has_limits;
  u64 validity;
};

void note_handle(u64 handle, enum handle_kind kind);
// After an unload, a handle may come to name another kernel.
void distrust_handles(void);
// Logs the kernel the first time.
struct kernel kernel_of(u64 handle);
void log_limits(const struct kernel *kernel, u32 device);
