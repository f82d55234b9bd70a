#include "tests/ledger/watchdog.h"

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <string_view>

#include "tests/support/allocation_hook.h"

namespace corepin::testing {
namespace {

enum Exit : int { kClean, kAllocated, kLocked, kEnteredKernel, kCannotWatch };

constexpr std::size_t kStackBytes = 2 << 20;

thread_local bool watched = false;
int* system_call = nullptr;

void offend(Exit offence) {
  if (watched) {
    _exit(offence);
  }
}

// For this thread alone, so a state directory's writer goes on working.
void forbid_system_calls() {
  sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const sock_fprog program{std::size(rules), rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0) {
    _exit(kCannotWatch);
  }
}

struct Crew {
  const std::function<void(unsigned)>& work;
  const unsigned size;
  std::atomic<unsigned> started = 0;
  std::atomic<unsigned> finished = 0;
};

void* run_watched(void* argument) {
  Crew& crew = *static_cast<Crew*>(argument);
  forbid_system_calls();
  watched = true;
  const unsigned index = crew.started++;
  while (crew.started < crew.size) {
  }
  crew.work(index);
  // Returning would have the C library make system calls of its own.
  syscall(++crew.finished == crew.size ? SYS_exit_group : SYS_exit, kClean);
  return nullptr;
}

[[noreturn]] void run_child(Crew& crew, char* stacks) {
  struct sigaction action{};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = [](int, siginfo_t* info, void*) {
    *system_call = info->si_syscall;
    _exit(kEnteredKernel);
  };
  sigaction(SIGSYS, &action, nullptr);
  for (unsigned index = 0; index < crew.size; ++index) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stacks + index * kStackBytes, kStackBytes);
    pthread_t thread{};
    if (pthread_create(&thread, &attributes, run_watched, &crew) != 0) {
      _exit(kCannotWatch);
    }
  }
  for (;;) {
    pause();
  }
}

std::string offence_of(int status) {
  if (!WIFEXITED(status)) {
    return "signal " + std::to_string(WTERMSIG(status));
  }
  switch (WEXITSTATUS(status)) {
    case kClean:
      return "";
    case kAllocated:
      return "allocation";
    case kLocked:
      return "lock";
    case kEnteredKernel:
      return "system call " + std::to_string(*system_call);
    default:
      return "the child could not be watched";
  }
}

}  // namespace

void before_allocation() { offend(kAllocated); }

void* shared_memory(std::size_t bytes) {
  void* const memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  return memory != MAP_FAILED ? memory : throw std::bad_alloc();
}

Watched watch(const std::function<void()>& prepare, const std::function<void(unsigned)>& work,
              unsigned threads) {
  system_call = static_cast<int*>(shared_memory(sizeof(int)));
  auto* const stacks = static_cast<char*>(shared_memory(threads * kStackBytes));
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prepare();
    Crew crew{work, threads};
    run_child(crew, stacks);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child) {
    return {"there was no child"};
  }
  Watched result{offence_of(status)};
  for (unsigned index = 0; index < threads; ++index) {
    const std::string_view stack(stacks + index * kStackBytes, kStackBytes);
    const std::size_t untouched = std::min(stack.find_first_not_of('\0'), kStackBytes);
    result.stack_bytes = std::max(result.stack_bytes, kStackBytes - untouched);
  }
  munmap(stacks, threads * kStackBytes);
  return result;
}

}  // namespace corepin::testing

// A lock that nobody else wants makes no system call.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  corepin::testing::offend(corepin::testing::kLocked);
  return reinterpret_cast<int (*)(pthread_mutex_t*)>(dlsym(RTLD_NEXT, __func__))(mutex);
}
