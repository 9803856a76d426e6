// Saves the stack of a thread that gets a fatal signal, and then lets the signal do what it would have done. The program
// never sees these handlers: it is told of its own, or of the default.
#include "monitor.h"
#include <sys/mman.h>
#include <time.h>

// A virtual machine takes such signals all day, so only the first few that a program handles are saved.
enum { MOST_HANDLED = 4, STACK_BYTES = 1 << 20, PAGE = 4096, HAS_RESTORER = 0x04000000 };

typedef void (*handler)(int, siginfo_t *, void *);
struct kernel_action {
  void *handler;
  u64 flags;
  void *restorer;
  u64 mask;
};

// Resetting a signal leaves these alone: the child of a vfork does that in its parent's memory.
static struct own_handler {
  handler function;
  int takes_info;
} own[32];

static bool is_crash(int number) {
  return number == SIGSEGV || number == SIGBUS || number == SIGABRT || number == SIGFPE || number == SIGILL ||
         number == SIGTRAP;
}

static struct {
  const char *event, *suffix;
  siginfo_t *info;
  ucontext_t *context;
} saving;

static void save_now(void) {
  struct text path;
  if (!run_path(&path, "", (u32)SYSTEM(SYS_getpid), saving.suffix)) return;
  if (!write_core(path.bytes, saving.info, saving.context)) SYSTEM(SYS_unlink, path.bytes);
  journal_process(saving.event, NULL, (u32)saving.info->si_signo);
}

static void forget_now(void) {
  struct text path;
  if (run_path(&path, "", (u32)SYSTEM(SYS_getpid), saving.suffix)) SYSTEM(SYS_unlink, path.bytes);
  journal_event("recovered", 0);
}

// The id of the process in which a thread is saving.
static u32 saver;

// A program's signal stack may have no room to spare, so `work` runs on the monitor's. It stays locked for `crash`.
static void exclusively(void (*work)(void), const char *event, siginfo_t *info, ucontext_t *context) {
  static _Alignas(16) u8 stack[32768];
  u64 all = ~(u64)0, mask;
  u32 process = (u32)SYSTEM(SYS_getpid);
  bool fatal = same_text(event, "crash");
  SYSTEM(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask, 8);
  for (int waited = 0; __atomic_exchange_n(&saver, process, __ATOMIC_ACQUIRE) == process; waited++) {
    if (waited == 5000) return (void)SYSTEM(SYS_rt_sigprocmask, SIG_SETMASK, &mask, 0, 8);
    SYSTEM(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000000});
  }
  saving.event = event, saving.suffix = fatal ? ".core" : ".handled.core", saving.info = info, saving.context = context;
  __asm__ volatile("mov %%rsp, %%rbx; mov %1, %%rsp; call *%0; mov %%rbx, %%rsp"
                   : "+a"(work)
                   : "r"(stack + sizeof stack)
                   : "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "xmm0", "xmm1", "cc", "memory");
  if (!fatal) __atomic_store_n(&saver, 0, __ATOMIC_RELEASE);
  SYSTEM(SYS_rt_sigprocmask, SIG_SETMASK, &mask, 0, 8);
}

// The signal comes again as this returns, so the status and a core file of the system's are as without it.
static void on_fatal(int number, siginfo_t *info, void *context) {
  bool informed = is_readable(info) && is_readable(context) && info->si_signo == number;
  if (informed) exclusively(save_now, "crash", info, context);
  SYSTEM(SYS_rt_sigaction, number, &(struct kernel_action){SIG_DFL}, 0, 8);
  long process = SYSTEM(SYS_getpid), thread = SYSTEM(SYS_gettid);
  if (!informed || SYSTEM(SYS_rt_tgsigqueueinfo, process, thread, number, info) < 0)
    SYSTEM(SYS_tgkill, process, thread, number);
}

static void *intercept(int number);

// The handler may end the process, as those of sanitizers and Python's faulthandler do, or put things right.
static void on_handled(int number, siginfo_t *info, void *context) {
  static u32 handled;
  handler function = own[number].function;
  bool saves = handled < MOST_HANDLED && is_readable(info) && is_readable(context) && info->si_signo == number;
  if (saves) {
    __atomic_add_fetch(&handled, 1, __ATOMIC_RELAXED);
    // With SA_RESETHAND it is the default again.
    intercept(number);
    exclusively(save_now, "signal", info, context);
  }
  function(number, info, context);
  // abort() goes on when a handler returns, by ways that the monitor does not see.
  if (saves && intercept(number) != on_fatal && number != SIGABRT) exclusively(forget_now, "recovered", info, context);
}

void return_from_signal(void);
// Debuggers and unwinders know a signal's frame by these very instructions.
__asm__(".text; nop; .hidden return_from_signal; return_from_signal: movq $15, %rax; syscall");

// Stands in front of whatever the signal does now. Gives the handler that the kernel then has.
static void *intercept(int number) {
  struct kernel_action action = {SIG_IGN};
  SYSTEM(SYS_rt_sigaction, number, 0, &action, 8);
  if (action.handler == SIG_DFL) {
    action = (struct kernel_action){on_fatal, SA_SIGINFO | SA_ONSTACK | HAS_RESTORER, return_from_signal, ~(u64)0};
  } else if (action.handler == SIG_IGN || action.handler == on_fatal || action.handler == on_handled || number == SIGTRAP) {
    return action.handler;
  } else {
    own[number] = (struct own_handler){action.handler, action.flags & SA_SIGINFO};
    action.handler = on_handled;
    action.flags |= SA_SIGINFO;
  }
  SYSTEM(SYS_rt_sigaction, number, &action, 0, 8);
  return action.handler;
}

static bool watching;
static void *next_sigaction, *next_signal, *next___sysv_signal, *next_sigset;

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
  if (!watching || !is_crash(number)) return NEXT(sigaction)(number, action, old);
  struct own_handler before = own[number];
  int result = NEXT(sigaction)(number, action, old);
  if (result != 0) return result;
  if (old && old->sa_sigaction == on_fatal) old->sa_handler = SIG_DFL, old->sa_flags = 0, memset(&old->sa_mask, 0, 8);
  if (old && old->sa_sigaction == on_handled)
    old->sa_sigaction = before.function, old->sa_flags = (old->sa_flags & ~SA_SIGINFO) | before.takes_info;
  if (action) intercept(number);
  return result;
}

static sighandler_t replaced(int number, void *old) {
  if (!watching || !is_crash(number)) return old;
  old = old == on_fatal ? (void *)SIG_DFL : old == on_handled ? (void *)own[number].function : old;
  intercept(number);
  return old;
}

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
EXPORT sighandler_t signal(int number, sighandler_t to) { return replaced(number, NEXT(signal)(number, to)); }
EXPORT sighandler_t sigset(int number, sighandler_t to) { return replaced(number, NEXT(sigset)(number, to)); }
// What `signal` means in strict C.
EXPORT sighandler_t __sysv_signal(int number, sighandler_t to) { return replaced(number, NEXT(__sysv_signal)(number, to)); }

// A thread whose stack has overflowed can take a signal only on another.
static void add_signal_stack(void) {
  stack_t present = {0};
  SYSTEM(SYS_sigaltstack, 0, &present);
  if (!(present.ss_flags & SS_DISABLE)) return;
  u8 *room = map_memory(PAGE + STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
  if (room && SYSTEM(SYS_mprotect, room + PAGE, STACK_BYTES, PROT_READ | PROT_WRITE) == 0)
    SYSTEM(SYS_sigaltstack, &((stack_t){.ss_sp = room + PAGE, .ss_size = STACK_BYTES}), 0);
}

void watch_crashes(void) {
  (void)NEXT(sigaction), (void)NEXT(signal);
  add_signal_stack();
  watching = true;
  for (int number = 1; number < 32; number++)
    if (is_crash(number)) intercept(number);
}
