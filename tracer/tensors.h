// The blocks of PyTorch's caching allocator, and the tensors that they were made for.
#pragma once
#include "wrappers.h"

extern struct wrapped_library torch_allocator, torch_factories;
