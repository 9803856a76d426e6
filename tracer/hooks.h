#pragma once
#include "system.h"

// The driver's own function, given that or its thunk.
void *without_thunk(void *function);
