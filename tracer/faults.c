// While dumps are armed, the GPU carries on past a bad access, a wait for that kernel succeeds, and the driver has its
// error only when the dump is written. So after a wait the kernel's driver is asked, and if it knows of a fault, the
// call is held until the dump is whole and the error has come. A context that cannot be asked about is not armed.
#include "faults.h"
#include "cuda-abi.h"
#include "driver.h"
#include "dumps.h"
#include "gpu-errors.h"
#include "journal.h"
#include "log.h"
#include "runtime-calls.h"

#define MS ((u64)1000000)
// A fault holds up the GPU for longer than this, so waits that follow each other more closely have seen none.
#define SHORTEST_FAULT (2 * MS)
// Asking takes at most one part in so many of the run's time, after a start in which every wait is asked about.
#define TIME_SHARE 100
#define MOST_CREDIT (200 * MS)
#define PLAN_PERIOD (1000 * MS)
// How long to hold a call: while the driver shows no progress, for the dump after the error or the error after the
// dump, and at the exit for kernels that still run.
#define MOST_SILENCE (20000 * MS)
#define MOST_DELAY (1000 * MS)
#define MOST_EXIT_DELAY (500 * MS)

enum { HAS_PAGE = 1, IS_WRITE = 2, IN_MMU = 4, ERROR_IS_TRACERS = 8 };

static struct context {
  u64 handle, planned_at, waited_at, checked_at;
  struct error_source source;
  u32 device, sm_count, uses_seen;
  enum dump_plan plan;
  // The fault has been logged; and the error that all further waits get.
  bool has_faulted;
  int error;
} contexts[64];
static u32 context_count;
// A forked child has none of these contexts.
static long owner;
static bool has_dumped;

static void sleep_briefly(void) {
  static const long interval[] = {0, MS};
  SYSTEM(SYS_nanosleep, interval);
}

static bool enter(const struct context *context) { return ask_driver(PUSH_CONTEXT, context->handle, 0, 0, 0) == 0; }

static void leave(void) {
  u64 handle;
  ask_driver(POP_CONTEXT, (u64)&handle, 0, 0, 0);
}

static struct context *find(u64 handle) {
  for (u32 at = 0; at < context_count; at++)
    if (contexts[at].handle == handle) return &contexts[at];
  return NULL;
}

static void log_fault(const struct context *context, const struct gpu_error *error, u32 flags) {
  if (!log_lock()) return;
  flags |= error->has_page * HAS_PAGE | error->is_write * IS_WRITE | error->in_mmu * IN_MMU;
  struct {
    u32 device, flags;
    u64 time, checked_at, pc, page;
  } fields = {context->device, flags, log_time(), context->checked_at, error->pc, error->page};
  // Only the MMU's faults let a kernel end, and only while dumps are armed.
  if (!error->in_mmu || !gives_dump(context->plan)) fields.checked_at = fields.time;
  log_write(FAULT, &fields, sizeof fields, LASTING);
  unlock();
}

// Gives the driver's error, or 0 if it has none in time.
static int await_dump(const struct context *context, int result) {
  bool entered = enter(context);
  struct dump_progress seen = {0};
  u32 uses = source_uses;
  for (u64 changed_at = log_time();; sleep_briefly()) {
    int answer = result || !entered ? 0 : ask_driver(QUERY_STREAM, 0, 0, 0, 0);
    struct dump_progress dump = dump_progress();
    if (is_sticky(answer) || dump.bytes != seen.bytes || uses != source_uses) changed_at = log_time();
    if (is_sticky(answer)) result = answer;
    seen = dump, uses = source_uses;
    u64 silence = log_time() - changed_at;
    if (result && dump.is_whole) break;
    if (silence > (dump.is_whole || (result && !dump.has_begun) ? MOST_DELAY : MOST_SILENCE)) break;
  }
  if (entered) leave();
  has_dumped |= seen.has_begun;
  return result;
}

// `result` is a sticky error, or 0 for a fault that the driver has yet to report.
static int hold(struct context *context, const struct gpu_error *error, int result) {
  if (!__atomic_exchange_n(&context->has_faulted, true, __ATOMIC_RELAXED)) log_fault(context, error, 0);
  if (gives_dump(context->plan)) result = await_dump(context, result);
  if (!result) {
    result = error->in_mmu ? ABI_ERROR_ILLEGAL_ADDRESS : ABI_ERROR_LAUNCH_FAILED;
    log_fault(context, error, ERROR_IS_TRACERS);
  }
  journal_failure((u32)result);
  return context->error = result;
}

static int check(struct context *context, int result) {
  if (context->error) return result ? result : context->error;
  struct gpu_error error;
  context->uses_seen = source_uses;
  u64 began = log_time();
  enum gpu_state state = read_gpu_error(&context->source, context->sm_count, &error);
  bool faulted = state == FAULTED;
  if (state == HEALTHY) context->checked_at = began;
  // The driver clears some errors once it has dealt with them.
  if (!faulted && !result && gives_dump(context->plan) && enter(context)) {
    u64 free, total;
    int answer = ask_driver(MEMORY_INFO, (u64)&free, (u64)&total, 0, 0);
    if (is_sticky(answer)) result = answer;
    leave();
  }
  return result || (faulted && gives_dump(context->plan)) ? hold(context, &error, result) : 0;
}

static int check_after_wait(struct context *context, u64 now) {
  static u64 affordable_at;
  u64 since_last = now - context->waited_at;
  context->waited_at = now;
  if (context->has_faulted || context->uses_seen != source_uses) return check(context, 0);
  if (affordable_at > now + (since_last < SHORTEST_FAULT ? MOST_CREDIT / 10 : MOST_CREDIT) * TIME_SHARE) return 0;
  int result = check(context, 0);
  context->waited_at = log_time();
  affordable_at = (affordable_at > now ? affordable_at : now) + (context->waited_at - now) * TIME_SHARE;
  return result;
}

// Before a context or the process goes, and with it a dump that is under way.
static void check_all(bool is_exit) {
  u64 began = log_time();
  for (struct context *context = contexts; context < contexts + context_count; context++) {
    if (owner != SYSTEM(SYS_getpid) || !gives_dump(context->plan) || context->error || is_gone(&context->source)) continue;
    if (is_exit && !open_captures && enter(context)) {
      while (ask_driver(QUERY_STREAM, 0, 0, 0, 0) == ABI_ERROR_NOT_READY && log_time() - began < MOST_EXIT_DELAY)
        sleep_briefly();
      leave();
    }
    check(context, 0);
  }
}

static void check_at_exit(void *unused) { (void)unused, check_all(true); }

static void plan(struct context *context) {
  static u32 planning;
  if (context->has_faulted || is_gone(&context->source) || !enter(context)) return;
  while (__atomic_exchange_n(&planning, (u32)owner, __ATOMIC_ACQUIRE) == owner) SYSTEM(SYS_sched_yield);
  context->planned_at = log_time();
  context->plan = plan_dump(context->plan, context->sm_count);
  __atomic_store_n(&planning, 0, __ATOMIC_RELEASE);
  leave();
}

// A later exit handler runs earlier, so this one precedes those with which CUDA shuts down.
static void check_at_exit_too(void) {
  lock();
  int (*at_exit)(void (*)(void *), void *, void *) = library_symbol("libc.so", "__cxa_atexit");
  unlock();
  if (at_exit) at_exit(check_at_exit, NULL, NULL);
}

static void adopt(u64 handle, struct error_source source) {
  struct context fresh = {handle, .source = source, .uses_seen = source_uses};
  if (!handle || !enter(&fresh)) return;
  struct gpu_error error;
  fresh.device = current_place().device;
  ask_driver(DEVICE_ATTRIBUTE, (u64)&fresh.sm_count, ABI_SM_COUNT_ATTRIBUTE, fresh.device, 0);
  bool is_readable = read_gpu_error(&source, fresh.sm_count, &error) == HEALTHY;
  long process = lock();
  bool is_first = owner != process;
  if (is_first) owner = process, context_count = 0;
  struct context *context = find(handle);
  for (u32 at = 0; !context && at < context_count; at++)
    if (is_gone(&contexts[at].source)) context = &contexts[at];
  if (!context && context_count < COUNT(contexts)) context = &contexts[context_count++];
  if (!is_readable || !context) fresh.plan = NO_WITNESS;
  if (context) *context = fresh;
  unlock();
  if (fresh.plan) log_plan(fresh.plan);
  leave();
  if (is_first) check_at_exit_too();
  // A second dump would overwrite the first.
  if (!fresh.plan && !has_dumped) plan(context);
}

static bool may_wait(const struct function *function) {
  return function->role == WAITS || function->role == QUERIES || function->role == COPIES || function->role == FREES;
}

int call_and_check(const struct call *call) {
  if (!wants_dumps()) return call_driver(call);
  const struct function *function = &call->hook->function;
  if (function->role == CONTEXT && function->duty == UNLOADS) check_all(false);
  int result = call_driver(call);
  if (is_sticky(result)) {
    struct context *context = find(current_place().context);
    if (!context) journal_failure((u32)result);
    return context ? check(context, result) : result;
  }
  if (result != 0 && function->role != QUIET && function->role != QUERIES) log_driver_reasons();
  if (result != 0 || function->role == LAUNCHES) return result;

  bool gives_context = function->role == CONTEXT && function->types[0] == 'X';
  u64 made = gives_context ? *(const u64 *)call->arguments[0] : 0;
  struct error_source source = {0};
  if (take_new_source(&source) || (made && !find(made))) adopt(made ? made : current_place().context, source);
  if (count_memory(call))
    for (u32 at = 0; at < context_count; at++) plan(&contexts[at]);
  if (!may_wait(function)) return result;

  struct context *context = find(current_place().context);
  if (!context) return result;
  u64 now = log_time();
  if (gives_dump(context->plan)) result = check_after_wait(context, now);
  if (!open_captures && !has_dumped && now - context->planned_at > PLAN_PERIOD) plan(context);
  return result;
}
