// The program and its libraries, as the dynamic linker reports them.
#pragma once
#include "system.h"
#pragma GCC visibility pop
#include <link.h>
#pragma GCC visibility push(hidden)

struct module {
  // Null once it is unloaded.
  struct link_map *map;
  u64 code_start, code_end, protected_start, protected_end;
  const u8 *unwind_index;
  // Its path in the log of `text_epoch`.
  u32 text, text_epoch;
};

bool is_driver(const struct link_map *map);
// The driver's own helpers and CUPTI, whose calls are none of the program's.
bool is_driver_tool(const struct link_map *map);

// These take the lock.
void add_module(struct link_map *map);
void remove_module(const struct link_map *map);
// Offers each function that a module takes from its global offset table, and stores what comes back.
void rebind_modules(u64 (*rebind)(const char *name, u64 address));

// These need it. `modules_version` changes whenever a module comes or goes.
extern u32 modules_version;
const char *program_path(void);
struct module *module_at(u64 address);
u32 module_text(struct module *module);
// An export of the first library whose file name starts with `library`, or null.
void *library_symbol(const char *library, const char *name);
