#include "timing.h"
#include "cuda-abi.h"
#include "log.h"
#include "modules.h"
#include <sys/mman.h>

enum { BUFFER_BYTES = 4 << 20, FLUSH_PERIOD_MS = 200 };

typedef int cupti_function(u64, u64, u64);

static cupti_function *next_record, *dropped_records, *flush_all;
// CUPTI's clock when the log began.
static u64 origin;

static void *system_function(const char *library, const char *name) {
  lock();
  void *function = library_symbol(library, name);
  unlock();
  return function;
}

static int call_cupti(const char *name, u64 a, u64 b, u64 c) {
  cupti_function *function = system_function("libcupti", name);
  return function ? function(a, b, c) : -1;
}

static void give_buffer(u8 **buffer, size_t *size, size_t *most_records) {
  *buffer = map_memory(BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  *size = *buffer ? BUFFER_BYTES : 0;
  *most_records = 0;
}

static const char *copy_name(const struct abi_copy_activity *copy) {
  if (copy->kind == ABI_SET_ACTIVITY) return "Memset";
  if (copy->direction == ABI_HOST_TO_DEVICE) return "Copy host to device";
  if (copy->direction == ABI_DEVICE_TO_HOST) return "Copy device to host";
  return copy->direction == ABI_DEVICE_TO_DEVICE ? "Copy device to device" : "Copy";
}

static void log_activity(const void *record) {
  const struct abi_kernel_activity *kernel = record;
  const struct abi_copy_activity *copy = record;
  struct activity_record {
    u32 name, correlation;
    u64 start, end;
    u32 device, stream, is_kernel, unused;
  } fields;
  if (kernel->kind == ABI_KERNEL_ACTIVITY) {
    u32 name = log_text(kernel->name ? kernel->name : "");
    fields = (struct activity_record){name,           kernel->correlation, kernel->start, kernel->end,
                                      kernel->device, kernel->stream,      true};
  } else if (copy->kind == ABI_COPY_ACTIVITY || copy->kind == ABI_SET_ACTIVITY ||
             copy->kind == ABI_PEER_COPY_ACTIVITY) {
    u32 correlation = copy->kind == ABI_PEER_COPY_ACTIVITY ? copy->peer_correlation : copy->correlation;
    fields = (struct activity_record){
        log_text(copy_name(copy)), correlation, copy->start, copy->end, copy->device, copy->stream};
  } else {
    return;
  }
  // Work that had not finished when the program ended has no times.
  if (fields.start < origin || fields.end < fields.start) return;
  fields.start -= origin;
  fields.end -= origin;
  if (!log_write(ACTIVITY, &fields, sizeof fields, ORDINARY)) log_count_dropped(1, ORDINARY);
}

static void take_buffer(u64 context, u32 stream, u8 *buffer, size_t size, size_t filled) {
  const void *record = NULL;
  while (filled > 0 && next_record((u64)buffer, filled, (u64)&record) == 0 && log_lock()) {
    log_activity(record);
    unlock();
  }
  size_t dropped = 0;
  if (dropped_records(context, stream, (u64)&dropped) == 0 && dropped > 0 && log_lock()) {
    log_count_dropped(dropped, ORDINARY);
    unlock();
  }
  if (buffer) SYSTEM(SYS_munmap, buffer, size);
}

// Runs inside a traced call, and so ties CUPTI's number for the call to the thread's latest record.
static void on_driver_call(void *data, u32 domain, u32 id, const struct abi_callback_data *call) {
  (void)data, (void)id;
  if (domain != ABI_DRIVER_API_DOMAIN || call->site != ABI_API_ENTER) return;
  const char *name = call->function;
  bool makes_work = starts_with(name, "cuLaunch") || starts_with(name, "cuGraphLaunch") ||
                    starts_with(name, "cuMemcpy") || starts_with(name, "cuMemset");
  if (!makes_work) return;
  u32 fields[] = {(u32)SYSTEM(SYS_gettid), call->correlation};
  if (!log_lock()) return;
  log_write(CORRELATION, fields, sizeof fields, ORDINARY);
  unlock();
}

// A program such as PyTorch brings its own. Any other goes beside the program's libraries, not beside the tracer.
static bool load_cupti(const char *paths) {
  void *(*open)(Lmid_t, const char *, int) = system_function("libc.so", "dlmopen");
  if (!open) open = system_function("libdl.so", "dlmopen");
  char path[4096];
  while (!(next_record = system_function("libcupti", "cuptiActivityGetNextRecord")) && open && *paths) {
    size_t length = 0;
    for (; *paths && *paths != ':'; paths++)
      if (length + 1 < sizeof path) path[length++] = *paths;
    if (*paths) paths++;
    path[length] = 0;
    open(LM_ID_BASE, path, RTLD_LAZY);
  }
  dropped_records = system_function("libcupti", "cuptiActivityGetNumDroppedRecords");
  return next_record && dropped_records;
}

void start_timing(void) {
  static bool started;
  const char *paths = setting("WARPLENS_TRACE_CUPTI=");
  if (!paths || __atomic_exchange_n(&started, true, __ATOMIC_RELAXED) || !log_lock()) return;
  unlock();
  if (!load_cupti(paths)) {
    log_warning(
        "There are no GPU times: libcupti was not found. Install the CUDA toolkit's CUPTI, or put its folder on "
        "LD_LIBRARY_PATH.");
    return;
  }
  u64 subscriber, now = 0;
  bool works = call_cupti("cuptiSubscribe", (u64)&subscriber, (u64)on_driver_call, 0) == 0 &&
               call_cupti("cuptiEnableDomain", true, subscriber, ABI_DRIVER_API_DOMAIN) == 0 &&
               call_cupti("cuptiActivityRegisterCallbacks", (u64)give_buffer, (u64)take_buffer, 0) == 0 &&
               call_cupti("cuptiActivityEnable", ABI_KERNEL_ACTIVITY, 0, 0) == 0;
  cupti_function *timestamp = system_function("libcupti", "cuptiGetTimestamp");
  if (!works || !timestamp || timestamp((u64)&now, 0, 0) != 0) {
    log_warning(
        "There are no GPU times: CUPTI refused to start. It must suit the driver, and no other profiler may be "
        "running.");
    return;
  }
  origin = now - log_time();
  call_cupti("cuptiActivityEnable", ABI_COPY_ACTIVITY, 0, 0);
  call_cupti("cuptiActivityEnable", ABI_PEER_COPY_ACTIVITY, 0, 0);
  call_cupti("cuptiActivityEnable", ABI_SET_ACTIVITY, 0, 0);
  call_cupti("cuptiActivityFlushPeriod", FLUSH_PERIOD_MS, 0, 0);
  flush_all = system_function("libcupti", "cuptiActivityFlushAll");
}

static void flush(void *process) {
  // A forked child has none of CUPTI's threads.
  if ((long)process == SYSTEM(SYS_getpid)) flush_all(ABI_FLUSH_FORCED, 0, 0);
}

void flush_timing_at_exit(void) {
  static bool registered;
  if (!flush_all || __atomic_exchange_n(&registered, true, __ATOMIC_RELAXED)) return;
  int (*at_exit)(void (*)(void *), void *, void *) = system_function("libc.so", "__cxa_atexit");
  if (at_exit) at_exit(flush, (void *)SYSTEM(SYS_getpid), NULL);
}
