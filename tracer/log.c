#include "log.h"
#include "modules.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

enum { MOST_BYTES = 256 << 20, GROWTH = 1 << 20, LONGEST_TEXT = 1 << 16, KNOWN_SLOTS = 1 << 17 };

struct header {
  char magic[8];
  u32 version, process;
  u64 record_bytes, dropped, dropped_essentials, notes_bytes, reserved[2];
};

u32 log_epoch;
static struct header *header;
static u32 owner;
static char path[4096];
static u64 limit, backed, origin;
static u32 *open_record;
static int (*read_clock)(clockid_t, struct timespec *);

static struct {
  u64 hash;
  u32 id;
} known[KNOWN_SLOTS];
static u32 known_count;

u64 log_time(void) {
  struct timespec now;
  if (read_clock) read_clock(CLOCK_MONOTONIC, &now);
  else SYSTEM(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
  return (u64)now.tv_sec * 1000000000 + (u64)now.tv_nsec - origin;
}

// Touching a mapped page that the disk has no room for would kill the program, so room is claimed first. The file
// is not kept open: programs close descriptors that they do not know.
static bool back(u64 size) {
  static const char zeros[4096];
  u64 wanted = (size + GROWTH - 1) / GROWTH * GROWTH;
  if (wanted > limit) wanted = limit;
  long file = SYSTEM(SYS_open, path, O_WRONLY | O_CLOEXEC);
  if (file < 0) return false;
  long outcome = SYSTEM(SYS_fallocate, file, 0, backed, wanted - backed);
  if (outcome == 0) backed = wanted;
  while (outcome == -EOPNOTSUPP && backed < wanted &&
         SYSTEM(SYS_pwrite64, file, zeros, sizeof zeros, backed) == sizeof zeros)
    backed += sizeof zeros;
  SYSTEM(SYS_close, file);
  return backed >= size;
}

static char *append_number(char *to, char lead, u32 number) {
  char digits[12] = {0}, *first = digits + 11;
  do *--first = (char)('0' + number % 10);
  while (number /= 10);
  *--first = lead;
  return (char *)memcpy(to, first, length_of(first) + 1) + length_of(first);
}

// PID, or else PID-2 and so on: a process keeps its id through an exec, and ids come round again.
static long create_file(u32 process) {
  const char *folder = setting("WARPLENS_TRACE_FOLDER=");
  size_t length = folder ? length_of(folder) : sizeof path;
  if (length + 32 > sizeof path) return -1;
  char *end = append_number((char *)memcpy(path, folder, length) + length, '/', process);
  for (u32 next = 2;; next++) {
    long file = SYSTEM(SYS_open, path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file != -EEXIST) return file;
    append_number(end, '-', next);
  }
}

static void choose_limit(void) {
  const char *given = setting("WARPLENS_TRACE_LIMIT=");
  struct rlimit file_size = {RLIM_INFINITY, RLIM_INFINITY};
  SYSTEM(SYS_getrlimit, RLIMIT_FSIZE, &file_size);
  limit = given ? read_number(&given) : MOST_BYTES;
  if (limit > MOST_BYTES) limit = MOST_BYTES;
  if (limit > file_size.rlim_cur) limit = file_size.rlim_cur;
  limit &= ~(u64)4095;
}

static void start(u32 process) {
  if (header) SYSTEM(SYS_munmap, header, limit);
  if (known_count) memset(known, 0, sizeof known);
  header = NULL;
  owner = process;
  log_epoch++;
  known_count = backed = origin = 0;
  choose_limit();
  long file = create_file(process);
  if (file < 0) return;
  if (limit > 0 && back(sizeof *header)) header = map_memory(limit, PROT_READ | PROT_WRITE, MAP_SHARED, (int)file);
  SYSTEM(SYS_close, file);
  if (!header) return;
  SYSTEM(SYS_madvise, header, limit, MADV_DONTDUMP);
  header->version = 1;
  header->process = process;
  memcpy(header->magic, "WLTRACE\n", sizeof header->magic);
  read_clock = library_symbol("libc.so", "clock_gettime");
  origin = log_time();
  log_text(program_path());
}

bool log_lock(void) {
  u32 process = lock();
  if (owner != process) start(process);
  if (header) return true;
  unlock();
  return false;
}

void *log_reserve(enum record_type type, size_t size, enum need need) {
  size = (8 + size + 7) & ~(size_t)7;
  u64 end = sizeof *header + header->record_bytes + size;
  if (end > (need == ESSENTIAL ? limit : limit - limit / 8) || (end > backed && !back(end))) return NULL;
  open_record = (u32 *)((char *)header + end - size);
  open_record[0] = type | (u32)size << 8;
  return open_record + 2;
}

void log_commit(void) {
  u32 size = open_record[0] >> 8, sum = (0x811c9dc5 ^ open_record[0]) * 0x01000193;
  for (u32 word = 2; word < size / 4; word++) sum = (sum ^ open_record[word]) * 0x01000193;
  open_record[1] = sum;
  __atomic_store_n(&header->record_bytes, header->record_bytes + size, __ATOMIC_RELEASE);
}

bool log_write(enum record_type type, const void *fields, size_t size, enum need need) {
  void *room = log_reserve(type, size, need);
  if (!room) return false;
  memcpy(room, fields, size);
  log_commit();
  return true;
}

void log_count_dropped(u64 count, enum need need) {
  header->dropped += count;
  if (need == ESSENTIAL) header->dropped_essentials += count;
}

// Writes a record of an id, a count and `size` bytes, unless an equal one is there.
u32 log_once(enum record_type type, u32 count, const void *bytes, size_t size) {
  u64 hash = hash_of(bytes, size) + type;
  u32 slot = (u32)(hash >> 20) % KNOWN_SLOTS;
  while (known[slot].id && known[slot].hash != hash) slot = (slot + 1) % KNOWN_SLOTS;
  if (known[slot].id) return known[slot].id;
  // Stacks give way first, so that names still fit.
  if (known_count > KNOWN_SLOTS / 8u * (type != TEXT ? 4 : 7)) return 0;
  u32 *fields = log_reserve(type, 8 + size, ESSENTIAL);
  if (!fields) return 0;
  known[slot].hash = hash;
  fields[0] = known[slot].id = ++known_count;
  fields[1] = count;
  memcpy(fields + 2, bytes, size);
  log_commit();
  return known_count;
}

u32 log_text(const char *text) {
  u32 length = 0;
  while (length < LONGEST_TEXT && text[length]) length++;
  return log_once(TEXT, length, text, length);
}

u32 log_site(const struct frame *frames, u32 count) { return log_once(SITE, count, frames, count * sizeof *frames); }

void log_warning(const char *text) {
  if (!log_lock()) return;
  u32 id = log_text(text);
  log_write(WARNING, &id, sizeof id, ESSENTIAL);
  unlock();
}
