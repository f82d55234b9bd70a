// Stops the thread that owns it at whatever instruction a timer happens to find it.
#pragma once

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <ctime>
#include <functional>
#include <system_error>
#include <thread>

namespace corepin::testing {

class Interrupter {
 public:
  // `stop` runs in a signal handler, and the thread goes on when it returns.
  explicit Interrupter(std::function<void()> stop) : stop_(std::move(stop)) {
    current = this;
    struct sigaction action{};
    action.sa_handler = handle;
    action.sa_flags = SA_RESTART;
    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = SIGUSR1;
    event._sigev_un._tid = gettid();
    if (sigaction(SIGUSR1, &action, nullptr) != 0 ||
        timer_create(CLOCK_MONOTONIC, &event, &timer_) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot make a timer");
    }
  }
  Interrupter(const Interrupter&) = delete;
  Interrupter& operator=(const Interrupter&) = delete;
  ~Interrupter() {
    current = nullptr;
    timer_delete(timer_);
  }

  // A `stop` that is long enough for other threads to get ahead, even on one core.
  static void doze() { std::this_thread::sleep_for(std::chrono::microseconds(20)); }

  bool armed() const { return armed_.load(std::memory_order_relaxed); }
  // Once. `delay` is above zero and below a second.
  void arm(std::chrono::nanoseconds delay) {
    armed_ = true;
    const itimerspec when{.it_value = {.tv_nsec = delay.count()}};
    timer_settime(timer_, 0, &when, nullptr);
  }

 private:
  static void handle(int) {
    const int saved = errno;
    if (Interrupter* const self = current) {
      self->stop_();
      self->armed_ = false;
    }
    errno = saved;
  }

  static inline thread_local std::atomic<Interrupter*> current = nullptr;
  std::function<void()> stop_;
  timer_t timer_{};
  std::atomic<bool> armed_ = false;
};

}  // namespace corepin::testing
