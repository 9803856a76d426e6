// For the monitor and the supervisor, which have no loader to do this for them.
#pragma once
#include "system.h"

// Copies the variables WARPLENS_TRACE_* to `settings`, because programs clear and overwrite their environment.
static inline void keep_settings(char **entry) {
  static char kept[16384];
  char *to = kept;
  for (; entry && *entry; entry++) {
    size_t size = starts_with(*entry, "WARPLENS_TRACE_") ? length_of(*entry) + 1 : 0;
    if (size < (size_t)(kept + sizeof kept - to)) to = (char *)memcpy(to, *entry, size) + size;
  }
  settings = kept;
}
