// Puts the tracer between a library and those who call it. A function is known by its exact symbol, which in C++ spells
// out its parameters. So one that a later version has changed is left alone.
#pragma once
#include "modules.h"

// A wrapper takes more arguments than any wrapped function has, and hands them all on. None of them takes a float.
struct stack_words {
  u64 words[16];
};
#define WRAPPER(name) u64 name(u64 a0, u64 a1, u64 a2, u64 a3, u64 a4, u64 a5, struct stack_words stack)
#define CALL_WRAPPED(wrapped) (wrapped).real(a0, a1, a2, a3, a4, a5, stack)
typedef WRAPPER(any_function);

struct wrapped {
  const char *symbol;
  any_function *wrapper, *real;
};

struct wrapped_library {
  // The start of its file's name.
  const char *name;
  struct wrapped *functions;
  u32 count;
  // The copy that was wrapped.
  u64 code_start, code_end;
};

// Needs the lock, and a library to be starting.
void wrap_libraries(void);

static inline bool is_in_tracer(u64 address) {
  extern const char __ehdr_start[] __attribute__((visibility("hidden"))), _etext[] __attribute__((visibility("hidden")));
  return address >= (u64)__ehdr_start && address < (u64)_etext;
}

// Tells the threads that are alive apart, without a system call.
static inline u64 thread_pointer(void) {
  u64 pointer;
  __asm__("mov %%fs:0, %0" : "=r"(pointer));
  return pointer;
}
