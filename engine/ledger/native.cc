#include "engine/ledger/native.h"

#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <new>

namespace corepin {
namespace {

unsigned measure_pauses() {
  using Clock = std::chrono::steady_clock;
  constexpr int kPauses = 128;
  // The quickest of a few runs is the one that nothing interrupted.
  std::chrono::nanoseconds quickest = std::chrono::seconds(1);
  for (int run = 0; run < 4; ++run) {
    const auto start = Clock::now();
    for (int pause = 0; pause < kPauses; ++pause) {
      Native::pause();
    }
    quickest = std::min<std::chrono::nanoseconds>(quickest, Clock::now() - start);
  }
  return static_cast<unsigned>(
      std::clamp<std::int64_t>(std::int64_t{kPauses} * 1000 / (quickest.count() + 1), 1, 1000));
}

}  // namespace

Pages::Pages(std::size_t bytes, bool page_in) : bytes_(std::max<std::size_t>(bytes, 1)) {
  data_ = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS | (page_in ? MAP_POPULATE : MAP_NORESERVE), -1, 0);
  if (data_ == MAP_FAILED) {
    throw std::bad_alloc();
  }
  // Shared with a forked child, every page would fault on the parent's next write to it.
  madvise(data_, bytes_, MADV_DONTFORK);
}

Pages::~Pages() { munmap(data_, bytes_); }

unsigned Native::pauses_per_microsecond() {
  static const unsigned pauses = measure_pauses();
  return pauses;
}

}  // namespace corepin
