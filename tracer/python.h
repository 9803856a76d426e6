// The CPython interpreter in this process, if there is one of a version and build whose structures are known.
#pragma once
#include "system.h"

// Offsets in bytes, or ABSENT. The values are in common/python-layouts.json, which the engine reads too.
struct python_layout {
  int minor;
  // In a thread state. In 3.11 and 3.12 it leads to a _PyCFrame, which has the frame at `c_frame_top`.
  int top_frame, c_frame_top;
  // In a frame. `instruction` is an index in 3.10, and from then on a pointer into the code object.
  int previous, code, instruction, owner;
  // In a code object. `serial` is co_version, and the instructions start at `code_size`.
  int file, name, first_line, line_table, first_traceable, serial, code_size;
  // Where a string's characters start.
  int ascii_size, unicode_size;
};
enum { ABSENT = -1 };

struct python {
  struct python_layout layout;
  const void *code_type;
  const u8 *(*thread_state)(void);
  int (*is_finalizing)(void);
  // Null unless the program is Python's own, which starts its main interpreter only once.
  const void *(*main_interpreter)(void);
};

#define FIELD(type, object, offset) (*(type const volatile *)((const u8 *)(object) + (offset)))

// Null if there is none. Needs the lock.
const struct python *find_python(void);
// A function of its C interface, or null. Needs the lock.
void *python_function(const char *name);
// The calling thread's innermost frame, or null. Needs no GIL: only a thread itself changes its frames.
// Serial numbers start again with each interpreter, so `has_serials` is true in only one.
const u8 *top_python_frame(const struct python *python, bool *has_serials);
