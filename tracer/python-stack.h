#pragma once
#include "system.h"

// Logs the calling thread's Python stack together with `native_site`, which may be 0, and gives the id of that site.
// Without Python frames it gives `native_site`. Needs the log's lock, and not the GIL.
u32 python_site(u32 native_site);
