// The tracer's own questions to the driver. Under cuda-gdb a call that fails prints a warning, so none is made that
// might, but for the one that finds the end of a kernel's parameters.
#pragma once
#include "system.h"

enum question {
  CURRENT_CONTEXT,
  CONTEXT_DEVICE,
  SYNCHRONISE,
  MEMORY_INFO,
  IS_CAPTURING,
  FUNCTION_NAME,
  KERNEL_NAME,
  FUNCTION_PARAMETER,
  KERNEL_PARAMETER,
  FUNCTION_ATTRIBUTE,
  KERNEL_ATTRIBUTE
};

// Gives the driver's result, or -1 if it lacks the function. Call these without the lock.
int ask_driver(enum question question, u64 a, u64 b, u64 c, u64 d);
void forget_driver(void);

struct place {
  u64 context;
  u32 device;
};
// Of the calling thread. Without a context, the device is UNKNOWN.
struct place current_place(void);

// Streams that are being captured into graphs. Meanwhile, waiting for the device would spoil the capture.
extern int open_captures;
