// What the kernel's NVIDIA driver knows of a context's faults. It knows at once, and the CUDA driver only later.
#pragma once
#include "modules.h"

// The object through which the CUDA driver hears of one context's exceptions.
struct error_source {
  int file;
  u32 client, object, channel;
};

struct gpu_error {
  // The warp's error register, and the address of the instruction. Both are 0 if only the MMU has a fault.
  u32 warp_error;
  u64 pc, warp_address;
  bool in_mmu, has_page, is_write;
  u64 page;
};

enum gpu_state { UNREADABLE, HEALTHY, FAULTED };

// Needs the lock, and a library to be starting.
void overhear_kernel_driver(void);
// Gives, once, the source that the calling thread's last driver call has made.
bool take_new_source(struct error_source *source);
bool is_gone(const struct error_source *source);
// Counts the CUDA driver's own uses of such objects. In a healthy context there are none.
extern u32 source_uses;
// Only reads. It takes about 0.3 ms for every 100 SMs.
enum gpu_state read_gpu_error(const struct error_source *source, u32 sm_count, struct gpu_error *error);
