// The journal of a recorded run: one file of JSON lines, to which every process appends what becomes of it.
// Without WARPLENS_TRACE_JOURNAL, as under the debugger, these do nothing. All may be called in a signal handler.
#pragma once
#include "system.h"

struct text {
  size_t length;
  char bytes[2048];
};
// What does not fit is left out.
void add_text(struct text *text, const char *more);
void add_number(struct text *text, u64 number);

// FOLDER/PREFIX PID SUFFIX. False if this run is not recorded.
bool run_path(struct text *path, const char *prefix, u32 process, const char *suffix);

// The entry "NAME=VALUE" after `entry`, or the first for null, among the variables by which launchers number ranks.
char **next_launcher_variable(char **entry);

// Introduces this process, with its parent, program and rank, so that its exit is noted too. `file` may be null.
void journal_process(const char *event, const char *file, u32 number);
// Notes an event of this process, with a number.
void journal_event(const char *event, u32 number);
// The first error that shows a kernel's fault.
void journal_failure(u32 code);
// This process is about to start a program that will have neither the tracer nor the monitor.
void journal_unwatched(const char *program);
// This process is about to call kill(2).
void journal_signal(long target, u32 signal);
// Takes a status from wait(2). A process that was never introduced counts only if it crashed or was killed.
void journal_exit(u32 process, u32 status);
