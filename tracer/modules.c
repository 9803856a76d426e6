#include "modules.h"
#include "log.h"
#include <fcntl.h>
#include <sys/mman.h>

#define PAGE_OF(address) ((address) & ~(u64)4095)

u32 modules_version;
static struct module modules[4096];
static u32 module_count;

static bool is_named(const struct link_map *map, const char *prefix) {
  const char *name = map->l_name;
  for (const char *at = name; *at; at++)
    if (*at == '/') name = at + 1;
  return starts_with(name, prefix);
}

bool is_driver(const struct link_map *map) { return is_named(map, "libcuda.so"); }

bool is_driver_tool(const struct link_map *map) {
  return is_driver(map) || is_named(map, "libcudadebugger") || is_named(map, "libcupti") || is_named(map, "libnvidia-");
}

const char *program_path(void) {
  static char path[4096];
  if (!path[0]) SYSTEM(SYS_readlink, "/proc/self/exe", path, sizeof path - 1);
  return path;
}

// From the file, since nothing says where in memory the program headers are, or whether at all.
static struct module describe(struct link_map *map) {
  struct module module = {.map = map}, without_code = module;
  Elf64_Ehdr header = {0};
  Elf64_Phdr segments[32] = {0};
  long file = SYSTEM(SYS_open, map->l_name[0] ? map->l_name : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
  if (file < 0) return without_code;
  SYSTEM(SYS_pread64, file, &header, sizeof header, 0);
  SYSTEM(SYS_pread64, file, segments, sizeof segments, header.e_phoff);
  SYSTEM(SYS_close, file);
  bool is_loaded_file = false;
  for (u32 at = 0; at < header.e_phnum && at < COUNT(segments); at++) {
    u64 start = map->l_addr + segments[at].p_vaddr, end = start + segments[at].p_memsz;
    u32 type = segments[at].p_type;
    if (type == PT_DYNAMIC) is_loaded_file = start == (u64)map->l_ld;
    if (type == PT_GNU_EH_FRAME) module.unwind_index = (const u8 *)start;
    if (type == PT_GNU_RELRO) module.protected_start = PAGE_OF(start), module.protected_end = PAGE_OF(end);
    if (type == PT_LOAD && segments[at].p_flags & PF_X) {
      if (!module.code_end) module.code_start = start;
      module.code_end = end;
    }
  }
  return is_loaded_file ? module : without_code;
}

void add_module(struct link_map *map) {
  struct module module = describe(map);
  lock();
  u32 at = 0;
  while (at < module_count && modules[at].map) at++;
  if (at < COUNT(modules)) modules[at] = module;
  if (at < COUNT(modules) && at == module_count) module_count++;
  modules_version++;
  unlock();
}

void remove_module(const struct link_map *map) {
  lock();
  for (u32 at = 0; at < module_count; at++)
    if (modules[at].map == map) modules[at] = (struct module){0};
  modules_version++;
  unlock();
}

struct module *module_at(u64 address) {
  for (u32 at = 0; at < module_count; at++)
    if (address >= modules[at].code_start && address < modules[at].code_end) return &modules[at];
  return NULL;
}

u32 module_text(struct module *module) {
  if (module->text_epoch != log_epoch) {
    module->text = log_text(module->map->l_name[0] ? module->map->l_name : program_path());
    module->text_epoch = log_epoch;
  }
  return module->text;
}

static u64 dynamic_value(const struct link_map *map, long tag) {
  for (const Elf64_Dyn *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag == tag) return entry->d_un.d_val;
  return 0;
}

// The dynamic linker has relocated these entries, unless they are read-only.
static const void *dynamic_table(const struct link_map *map, long tag) {
  u64 value = dynamic_value(map, tag);
  return (const void *)(value && value < map->l_addr ? value + map->l_addr : value);
}

static u32 symbol_count(const struct link_map *map) {
  const u32 *classic = dynamic_table(map, DT_HASH), *gnu = dynamic_table(map, DT_GNU_HASH);
  if (classic || !gnu) return classic ? classic[1] : 0;
  const u32 *buckets = gnu + 4 + 2 * gnu[2], *chains = buckets + gnu[0];
  u32 last = 0;
  for (u32 at = 0; at < gnu[0]; at++)
    if (buckets[at] > last) last = buckets[at];
  if (last < gnu[1]) return 0;
  while (!(chains[last - gnu[1]] & 1)) last++;
  return last + 1;
}

void *library_symbol(const char *library, const char *name) {
  for (u32 at = 0; at < module_count; at++) {
    const struct link_map *map = modules[at].map;
    if (!map || !is_named(map, library)) continue;
    const Elf64_Sym *symbol = dynamic_table(map, DT_SYMTAB);
    const char *names = dynamic_table(map, DT_STRTAB);
    for (u32 left = symbol_count(map); left > 0; left--, symbol++) {
      bool is_function = symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
      if (is_function && same_text(names + symbol->st_name, name)) return (void *)(map->l_addr + symbol->st_value);
    }
    break;
  }
  return NULL;
}

static void rebind_module(const struct module *module, u64 (*rebind)(const char *name, u64 address)) {
  const struct link_map *map = module->map;
  const Elf64_Rela *relocation = dynamic_table(map, DT_RELA);
  const Elf64_Sym *symbols = dynamic_table(map, DT_SYMTAB);
  const char *names = dynamic_table(map, DT_STRTAB);
  u64 count = dynamic_value(map, DT_RELASZ) / sizeof *relocation;
  for (u64 at = dynamic_value(map, DT_RELACOUNT); at < count; at++) {
    if (ELF64_R_TYPE(relocation[at].r_info) != R_X86_64_GLOB_DAT) continue;
    u64 entry = map->l_addr + relocation[at].r_offset;
    u64 address = rebind(names + symbols[ELF64_R_SYM(relocation[at].r_info)].st_name, *(u64 *)entry);
    if (address == *(u64 *)entry) continue;
    bool is_protected = entry >= module->protected_start && entry < module->protected_end;
    if (is_protected && SYSTEM(SYS_mprotect, PAGE_OF(entry), 4096, PROT_READ | PROT_WRITE) < 0) continue;
    *(u64 *)entry = address;
    if (is_protected) SYSTEM(SYS_mprotect, PAGE_OF(entry), 4096, PROT_READ);
  }
}

void rebind_modules(u64 (*rebind)(const char *name, u64 address)) {
  lock();
  bool has_driver = library_symbol("libcuda.so", "cuInit");
  for (u32 at = 0; has_driver && at < module_count; at++)
    if (modules[at].code_end && !is_driver_tool(modules[at].map)) rebind_module(&modules[at], rebind);
  unlock();
}
