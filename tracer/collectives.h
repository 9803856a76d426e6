// The communicators of NCCL and the collectives that are begun on them, seen through its public functions.
#pragma once
#include "wrappers.h"

extern struct wrapped_library nccl;
