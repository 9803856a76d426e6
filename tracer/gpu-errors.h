// What the kernel's NVIDIA driver knows of a context's faults. It knows at once, and the CUDA driver only later.
#pragma once
#include "modules.h"

// The object through which the CUDA driver hears of one context's exceptions.
struct error_source {
  int file;
  u32 client, object, channel;
};

struct gpu_error {
  // Of the instruction. 0 if only the MMU knows of the fault.
  u64 pc;
  bool in_warp, in_mmu, has_page, is_write;
  u64 page;
};

enum gpu_state { UNREADABLE, HEALTHY, FAULTED };

// Needs the lock, and a library to be starting.
void overhear_kernel_driver(void);
// Whether the CUDA driver has used it at all. Under WSL it has not.
bool has_heard_kernel_driver(void);
// Gives, once, the source that the calling thread's last driver call has made.
bool take_new_source(struct error_source *source);
bool is_gone(const struct error_source *source);
// Whether the driver has made a second one for that context, as it does to write a dump.
bool has_twin(const struct error_source *source);
// Counts the CUDA driver's own uses of such objects. In a healthy context there are none.
extern u32 source_uses;
// These only read. The first takes 0.2 ms and sees just the MMU; the second takes 0.3 ms for every 100 SMs.
enum gpu_state read_mmu_fault(const struct error_source *source, struct gpu_error *error);
enum gpu_state read_gpu_error(const struct error_source *source, u32 sm_count, struct gpu_error *error);
