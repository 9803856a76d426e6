#include "activities.h"
#include "cuda-abi.h"
#include "log.h"

// The quickest of a few tries, since the thread may be put to sleep between two readings.
struct moment read_clocks(cupti_function *timestamp) {
  struct moment best = {0};
  u64 least = UINT64_MAX;
  for (int tries = 0; tries < 4; tries++) {
    u64 before = log_time(), now = 0;
    timestamp((u64)&now, 0, 0);
    u64 taken = log_time() - before;
    if (taken < least) least = taken, best = (struct moment){now, before + taken / 2};
  }
  return best;
}

static const char *copy_name(const struct abi_copy_activity *copy) {
  if (copy->kind == ABI_SET_ACTIVITY) return "Memset";
  if (copy->direction == ABI_HOST_TO_DEVICE) return "Copy host to device";
  if (copy->direction == ABI_DEVICE_TO_HOST) return "Copy device to host";
  return copy->direction == ABI_DEVICE_TO_DEVICE ? "Copy device to device" : "Copy";
}

static void log_activity(const void *record, const struct timebase *timebase) {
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
  // Work that had not finished at a forced flush has no times.
  double start = timebase->origin.log + (double)(int64_t)(fields.start - timebase->origin.cupti) * timebase->tick_ns;
  if (!fields.start || fields.end < fields.start || start < 0) return;
  u64 duration = (u64)((double)(fields.end - fields.start) * timebase->tick_ns);
  fields.start = (u64)start;
  fields.end = fields.start + duration;
  if (!log_write(ACTIVITY, &fields, sizeof fields, ORDINARY)) log_count_dropped(1, ORDINARY);
}

void log_activities(cupti_function *next_record, const u8 *buffer, size_t filled, const struct timebase *timebase) {
  const void *record = NULL;
  while (filled > 0 && next_record((u64)buffer, filled, (u64)&record) == 0 && log_lock()) {
    log_activity(record, timebase);
    unlock();
  }
}
