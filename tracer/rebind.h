// Changes where a library's functions are found. These need the lock, and a library to be starting.
#pragma once
#include "modules.h"

// Gives the address to use for a function, which may be the one that it has.
typedef u64 rebinder(const char *name, u64 address);

enum rebound { UNCHANGED, CHANGED, REFUSED };

// For all who look a function up from now on.
enum rebound rebind_exports(const struct module *library, rebinder *rebind);
// For the modules that have done so already. False if the system refused any.
bool rebind_imports(const struct module *library, rebinder *rebind);
// Points one module's uses of a function at `replacement`. `*original` is set first, unless it has been.
void replace_import(const struct module *module, const char *name, void *replacement, void **original);
