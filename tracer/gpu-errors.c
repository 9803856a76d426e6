// The CUDA driver makes a debugger object for every context. Its handles are learnt from the driver's ioctls, which
// pass through here unchanged. The requests are those of NVIDIA's open kernel modules (ctrl83dedebug.h); the kernel
// refuses one whose size is not what it expects, so a driver with other layouts reads as UNREADABLE.
#include "gpu-errors.h"
#include "rebind.h"

enum { FREE = 0x4629, CONTROL = 0x462a, ALLOCATE = 0x462b, DEBUGGER_CLASS = 0x83de };
enum { READ_SM_ERRORS = 0x83de030c, READ_MMU_FAULTS = 0x83de0328, SMS_PER_READ = 100 };
enum { WARP_ERROR_BITS = 0xffff, WRITE_ACCESS = 1 };

struct request {
  u32 client, parent, object, kind;
  const u32 *parameters;
};

struct control {
  u32 client, object, command, flags;
  void *parameters;
  u32 size, status;
};

struct sm_errors {
  u32 channel, count;
  struct {
    u32 global, warp, unused[4];
    u64 address, pc;
    u32 cluster[2];
  } sms[SMS_PER_READ];
  u32 unused;
  u8 in_mmu;
  u32 mmu_fault, first;
};

struct mmu_faults {
  struct {
    u64 page;
    u32 type, access;
  } entries[4];
  u32 count;
};

u32 source_uses;
static int (*real_ioctl)(int file, u64 request, void *data);

// The ioctls of one context's creation come from one thread. The tracer's lock may be held by a thread that waits for
// a lock of the driver's, so these tables do without it.
static struct {
  u32 client, object, channel;
} engines[256];
static struct {
  struct error_source source;
  // The thread that made it, until it is taken.
  u32 maker;
  bool is_live;
} sources[256];
static u32 engine_count, source_count, untaken;
static bool has_heard;

static bool is_compute_class(u32 kind) { return kind > 0xa000 && kind <= 0xffff && (kind & 0xff) == 0xc0; }

static void note_debugger(int file, const struct request *request) {
  struct error_source source = {file, request->client, request->object};
  u32 engine = request->parameters[2];
  for (u32 back = COUNT(engines); back > 0; back--) {
    u32 at = (engine_count - back) % COUNT(engines);
    if (engines[at].client == request->client && engines[at].object == engine) source.channel = engines[at].channel;
  }
  for (u32 tried = 0; tried < COUNT(sources); tried++) {
    u32 at = __atomic_fetch_add(&source_count, 1, __ATOMIC_RELAXED) % COUNT(sources);
    if (sources[at].is_live) continue;
    sources[at].source = source;
    sources[at].is_live = true;
    if (!__atomic_exchange_n(&sources[at].maker, (u32)SYSTEM(SYS_gettid), __ATOMIC_RELEASE))
      __atomic_add_fetch(&untaken, 1, __ATOMIC_RELEASE);
    return;
  }
}

static int overhear(int file, u64 number, void *data) {
  const struct request *request = data;
  u32 kind = number & 0xffff;
  bool uses_source = (kind == CONTROL && ((struct control *)data)->command >> 16 == DEBUGGER_CLASS) ||
                     (kind == ALLOCATE && request->kind == DEBUGGER_CLASS);
  if (uses_source) __atomic_add_fetch(&source_uses, 1, __ATOMIC_RELAXED);
  for (u32 at = 0; kind == FREE && at < source_count && at < COUNT(sources); at++) {
    const struct error_source *source = &sources[at].source;
    if (source->client == request->client && (source->object == request->object || source->client == request->object))
      sources[at].is_live = false;
  }
  int result = real_ioctl(file, number, data);
  if (result != 0 || kind != ALLOCATE) return result;
  has_heard = true;
  if (uses_source && request->parameters) note_debugger(file, request);
  if (is_compute_class(request->kind)) {
    u32 at = __atomic_fetch_add(&engine_count, 1, __ATOMIC_RELAXED) % COUNT(engines);
    engines[at].client = request->client, engines[at].object = request->object, engines[at].channel = request->parent;
  }
  return result;
}

void overhear_kernel_driver(void) {
  for (const struct module *module = NULL; (module = next_module(module));)
    if (starts_with(module->name, "libcuda.so") || starts_with(module->name, "libcudadebugger"))
      replace_import(module, "ioctl", overhear, (void **)&real_ioctl);
}

bool has_heard_kernel_driver(void) { return has_heard; }

bool take_new_source(struct error_source *source) {
  if (!__atomic_load_n(&untaken, __ATOMIC_ACQUIRE)) return false;
  u32 thread = (u32)SYSTEM(SYS_gettid);
  for (u32 at = 0; at < COUNT(sources); at++) {
    if (__atomic_load_n(&sources[at].maker, __ATOMIC_ACQUIRE) != thread) continue;
    sources[at].maker = 0;
    __atomic_sub_fetch(&untaken, 1, __ATOMIC_RELAXED);
    *source = sources[at].source;
    if (sources[at].is_live) return true;
  }
  return false;
}

bool is_gone(const struct error_source *source) {
  for (u32 at = 0; at < source_count && at < COUNT(sources); at++)
    if (sources[at].is_live && sources[at].source.client == source->client &&
        sources[at].source.object == source->object)
      return false;
  return true;
}

bool has_twin(const struct error_source *source) {
  for (u32 at = 0; at < source_count && at < COUNT(sources); at++) {
    const struct error_source *other = &sources[at].source;
    if (other->client == source->client && other->channel == source->channel && other->object != source->object)
      return true;
  }
  return false;
}

static bool ask(const struct error_source *source, u32 command, void *parameters, u32 size) {
  struct control control = {source->client, source->object, command, 0, parameters, size};
  u64 number = 3u << 30 | sizeof control << 16 | CONTROL;
  return real_ioctl(source->file, number, &control) == 0 && control.status == 0;
}

enum gpu_state read_mmu_fault(const struct error_source *source, struct gpu_error *error) {
  struct mmu_faults faults = {0};
  if (is_gone(source) || !ask(source, READ_MMU_FAULTS, &faults, sizeof faults)) return UNREADABLE;
  if (!faults.count) return HEALTHY;
  error->in_mmu = error->has_page = true;
  error->page = faults.entries[0].page;
  error->is_write = faults.entries[0].access == WRITE_ACCESS;
  return FAULTED;
}

enum gpu_state read_gpu_error(const struct error_source *source, u32 sm_count, struct gpu_error *error) {
  if (!sm_count || is_gone(source)) return UNREADABLE;
  for (u32 first = 0; first < sm_count && !error->in_warp; first += SMS_PER_READ) {
    u32 count = sm_count - first < SMS_PER_READ ? sm_count - first : SMS_PER_READ;
    struct sm_errors errors = {source->channel, count, .first = first};
    if (!ask(source, READ_SM_ERRORS, &errors, sizeof errors)) return UNREADABLE;
    error->in_mmu |= errors.in_mmu;
    for (u32 at = 0; at < count && !error->in_warp; at++)
      if (errors.sms[at].warp & WARP_ERROR_BITS) error->in_warp = true, error->pc = errors.sms[at].pc;
  }
  if (error->in_mmu && !error->has_page) read_mmu_fault(source, error);
  return error->in_warp || error->in_mmu ? FAULTED : HEALTHY;
}
