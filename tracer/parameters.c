// Before CUDA 13.2 the driver gives the count only by refusing to describe the parameter after the last, and cuda-gdb
// can lose a kernel's fault while it deals with a refusal. But the driver copies exactly the parameters that there are
// into a graph's node. So each is given pages that nothing has touched, and the system tells which were read.
#include "parameters.h"
#include "cuda-abi.h"
#include "driver.h"
#include <sys/mman.h>

// More than any parameter.
enum { SPACING = 1 << 16, BYTES = MOST_KERNEL_PARAMETERS * SPACING };

static bool copy_into_graph(u64 function, const u8 *pages) {
  const void *parameters[MOST_KERNEL_PARAMETERS];
  for (size_t at = 0; at < COUNT(parameters); at++) parameters[at] = pages + at * SPACING;
  // The graph never runs. A kernel with clusters needs a grid that they divide.
  struct abi_kernel_node node = {function, {720720, 1680, 1680}, {1, 1, 1}, .parameters = parameters};
  u64 graph, added;
  if (ask_driver(CREATE_GRAPH, (u64)&graph, 0, 0, 0) != 0) return false;
  int (*add)(u64 *, u64, u64, u64, const struct abi_kernel_node *) = driver_function(ADD_KERNEL_NODE);
  bool copied = add && add(&added, graph, 0, 0, &node) == 0;
  ask_driver(DESTROY_GRAPH, graph, 0, 0, 0);
  return copied;
}

u32 count_parameters(u64 function) {
  u32 count = MOST_KERNEL_PARAMETERS;
  u8 *pages = map_memory(BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
  if (!pages) return count;
  SYSTEM(SYS_madvise, pages, BYTES, MADV_NOHUGEPAGE);
  // Undoes what mlockall does to a new mapping.
  SYSTEM(SYS_munlock, pages, BYTES);
  SYSTEM(SYS_madvise, pages, BYTES, MADV_DONTNEED);
  if (copy_into_graph(function, pages)) {
    u8 touched = 0;
    for (count = 0; count < MOST_KERNEL_PARAMETERS; count++)
      if (SYSTEM(SYS_mincore, pages + count * SPACING, 1, &touched) == 0 && !(touched & 1)) break;
  }
  SYSTEM(SYS_munmap, pages, BYTES);
  return count;
}
