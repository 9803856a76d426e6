#pragma once
#include "system.h"

enum { MOST_KERNEL_PARAMETERS = 512 };

// How many parameters a function has, or the most if that cannot be told. Call it without the lock.
u32 count_parameters(u64 function);
