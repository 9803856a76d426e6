#include "launch.h"
#include "cuda-abi.h"

bool copy_parameters(const struct launch *launch, u8 *to) {
  const u8 *buffer = NULL;
  u64 buffer_size = 0;
  for (const u64 *option = launch->pointers ? NULL : launch->extra; option && option[0]; option += 2) {
    if (option[0] == ABI_PARAMETER_BUFFER) buffer = (const u8 *)option[1];
    else if (option[0] == ABI_PARAMETER_BUFFER_SIZE && option[1]) buffer_size = *(const u64 *)option[1];
    else return false;
  }
  for (u32 at = 0; at < launch->kernel.parameter_count; at++) {
    struct parameter parameter = launch->kernel.parameters[at];
    bool in_buffer = buffer && parameter.offset + parameter.size <= buffer_size;
    const void *from = launch->pointers ? launch->pointers[at] : in_buffer ? buffer + parameter.offset : NULL;
    if (!from) return false;
    if (to) to = (u8 *)memcpy(to, from, parameter.size) + parameter.size;
  }
  return true;
}
