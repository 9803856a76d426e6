// Takes an entry of PID.ends on its input, and prints the bytes of that allocation's last page. It is preloaded into a
// process of its own, ahead of the driver, and is shown only the allocation's GPU.
#include "../allocation-ends.h"

#define DRIVER __attribute__((weak, visibility("default")))
DRIVER int cuInit(u32 flags);
DRIVER int cuDevicePrimaryCtxRetain(void **context, int device);
DRIVER int cuCtxSetCurrent(void *context);
DRIVER int cuIpcOpenMemHandle_v2(u64 *address, struct ipc_handle handle, u32 flags);
DRIVER int cuMemcpyDtoH_v2(void *to, u64 from, size_t bytes);

enum { LAZY_PEER_ACCESS = 1 };

static bool copy_end(void) {
  static u8 page[END_PAGE_BYTES];
  struct allocation_end end;
  void *context;
  u64 address;
  if (SYSTEM(SYS_read, 0, &end, sizeof end) != sizeof end || !cuIpcOpenMemHandle_v2) return false;
  long length = end.bytes % END_PAGE_BYTES;
  return !cuInit(0) && !cuDevicePrimaryCtxRetain(&context, 0) && !cuCtxSetCurrent(context) &&
         !cuIpcOpenMemHandle_v2(&address, end.handle, LAZY_PEER_ACCESS) &&
         !cuMemcpyDtoH_v2(page, address + end.bytes - length, length) && SYSTEM(SYS_write, 1, page, length) == length;
}

__attribute__((constructor)) static void start(void) { SYSTEM(SYS_exit_group, !copy_end()); }
