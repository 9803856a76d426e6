#include "wrappers.h"
#include "autograd.h"
#include "collectives.h"
#include "rebind.h"
#include "tensors.h"

static struct wrapped_library *const libraries[] = {&torch_allocator, &torch_factories, &torch_autograd, &nccl};
static struct wrapped_library *current;

static struct wrapped *wrapped_named(const char *symbol) {
  for (u32 at = 0; at < current->count; at++)
    if (same_text(symbol, current->functions[at].symbol)) return &current->functions[at];
  return NULL;
}

static u64 for_export(const char *symbol, u64 address) {
  struct wrapped *wrapped = wrapped_named(symbol);
  if (!wrapped || address < current->code_start || address >= current->code_end) return address;
  wrapped->real = (any_function *)address;
  return (u64)wrapped->wrapper;
}

// An import that is not bound yet will get the wrapper from the dynamic linker.
static u64 for_import(const char *symbol, u64 address) {
  for (u32 at = 0; at < current->count; at++) {
    const struct wrapped *wrapped = &current->functions[at];
    if (address == (u64)wrapped->real && same_text(symbol, wrapped->symbol)) return (u64)wrapped->wrapper;
  }
  return address;
}

void wrap_libraries(void) {
  for (u32 at = 0; at < COUNT(libraries); at++) {
    current = libraries[at];
    // A wrapper leads to one function, so a second copy of a library stays as it is while the first is loaded.
    const struct module *module = current->code_start ? module_at(current->code_start) : NULL;
    if (module && starts_with(module->name, current->name)) continue;
    module = module_named(current->name);
    current->code_start = module ? module->code_start : 0;
    current->code_end = module ? module->code_end : 0;
    if (module && rebind_exports(module, for_export) == CHANGED) rebind_imports(module, for_import);
  }
}
