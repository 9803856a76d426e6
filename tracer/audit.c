// The tracer is an LD_AUDIT library. Wherever the program is about to get the address of a driver function, from the
// dynamic linker, dlsym or cuGetProcAddress, it gets a thunk that leads through `traced`.
#include "calls.h"
#include "cuda-abi.h"
#include "driver.h"
#include "modules.h"

#define HOOK_COUNT 4096
#define THUNK_BYTES 16
#define TEXT_OF(number) #number
#define TEXT(number) TEXT_OF(number)

static struct hook hooks[HOOK_COUNT];
static u32 hook_count;

// A thunk passes its number in xmm7, the one argument register that no driver function uses.
extern const char thunks[];
__asm__(".text\n.balign 16\nthunks:\n.cfi_startproc\n.set number, 0\n"
        ".rept " TEXT(HOOK_COUNT) "\n  endbr64\n  mov $number, %eax\n  jmp enter_traced\n  .balign " TEXT(THUNK_BYTES) "\n"
        "  .set number, number + 1\n.endr\n"
        "enter_traced:\n  movq %rax, %xmm7\n  jmp traced\n.cfi_endproc");

// Needs the lock. Gives `real` itself for what is not traced.
static u64 thunk_for(const char *symbol, int version, bool per_thread, u64 real) {
  struct function function;
  if (!real || real - (u64)thunks < HOOK_COUNT * THUNK_BYTES || !describe_function(symbol, version, &function))
    return real;
  function.per_thread |= per_thread;
  u32 at = 0;
  while (at < hook_count &&
         !(hooks[at].real == real && hooks[at].function.per_thread == function.per_thread &&
           hooks[at].function.signature == function.signature && same_text(hooks[at].function.name, function.name)))
    at++;
  if (at == HOOK_COUNT) return real;
  if (at == hook_count) hooks[hook_count++] = (struct hook){real, function, at};
  return (u64)thunks + at * THUNK_BYTES;
}

// Takes more arguments than any driver function has and hands them all on, so it needs to know no prototype.
__attribute__((used)) int traced(u64 a0, u64 a1, u64 a2, u64 a3, u64 a4, u64 a5, u64 a6, u64 a7, u64 a8, u64 a9,
                                 u64 a10, u64 a11, u64 a12, u64 a13, u64 a14, u64 a15, u64 a16, u64 a17, double x0,
                                 double x1, double x2, double x3, double x4, double x5, double x6, double x7) {
  (void)x2, (void)x3, (void)x4, (void)x5, (void)x6;
  union {
    double passed;
    u64 number;
  } thunk = {x7};
  struct call call = {&hooks[thunk.number],
                      {a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, a17},
                      {x0, x1},
                      __builtin_frame_address(0)};
  int result = trace_call(&call);
  if (call.hook->function.duty == FINDS_FUNCTIONS && result == 0 && a0 && a1) {
    lock();
    *(u64 *)a1 = thunk_for((const char *)a0, (int)a2, a3 & ABI_PER_THREAD_STREAM_FLAG, *(u64 *)a1);
    unlock();
  }
  return result;
}

EXPORT unsigned la_version(unsigned version) {
  if (!setting("WARPLENS_TRACE_FOLDER=")) return 0;
  return version < LAV_CURRENT ? version : LAV_CURRENT;
}

EXPORT unsigned la_objopen(struct link_map *map, Lmid_t space, uintptr_t *cookie) {
  *cookie = (uintptr_t)map;
  if (space != LM_ID_BASE) return 0;
  add_module(map);
  return is_driver(map) ? LA_FLG_BINDTO : is_driver_tool(map) ? 0 : LA_FLG_BINDFROM;
}

EXPORT unsigned la_objclose(uintptr_t *cookie) {
  const struct link_map *map = (const void *)*cookie;
  remove_module(map);
  if (is_driver(map)) forget_driver();
  return 0;
}

EXPORT uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned position, uintptr_t *from, uintptr_t *to, unsigned *flags,
                              const char *name) {
  (void)position;
  *flags |= LA_SYMB_NOPLTENTER | LA_SYMB_NOPLTEXIT;
  // For dlsym this is called whatever la_objopen said.
  if (!is_driver((const void *)*to) || is_driver_tool((const void *)*from)) return symbol->st_value;
  lock();
  u64 address = thunk_for(name, 0, false, symbol->st_value);
  unlock();
  return address;
}

static u64 rebind(const char *name, u64 address) {
  const struct module *module = starts_with(name, "cu") ? module_at(address) : NULL;
  return module && is_driver(module->map) ? thunk_for(name, 0, false, address) : address;
}

// Code built with -fno-plt, as Rust's is, takes addresses from a table that the dynamic linker fills without asking.
EXPORT void la_preinit(uintptr_t *cookie) {
  (void)cookie;
  rebind_modules(rebind);
}
