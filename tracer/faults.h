// Keeps a dump from hiding the fault that it is of.
#pragma once
#include "calls.h"

// Like `call_driver`, but gives the result that the program would have had without dumps.
int call_and_check(const struct call *call);
