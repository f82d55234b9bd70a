// The io_uring backend: one small ring, one request in flight, no registered buffers.
//
// O_DIRECT would be a sixth faster, but the kernel would then finish each sync on the CPU that
// takes the disk's interrupt, which may be a granted one.
#include <liburing.h>
#include <sched.h>

#include <array>
#include <cerrno>
#include <optional>

#include "engine/checkpoint/disk.h"
#include "engine/checkpoint/fork_guard.h"
#include "engine/cpuset/cpu_set.h"

namespace corepin {
namespace {

class RingDisk final : public Disk {
 public:
  RingDisk() {
    guard_.emplace([this] {
      const bool made = io_uring_queue_init(1, &ring_, 0) == 0;
      usable_ = made && io_uring_ring_dontfork(&ring_) == 0;
      return made ? ring_.ring_fd : -1;
    });
    usable_ = usable_ && confine_workers() && accepts_requests();
  }
  RingDisk(const RingDisk&) = delete;
  RingDisk& operator=(const RingDisk&) = delete;
  ~RingDisk() override {
    const bool made = guard_->descriptor() >= 0;
    guard_.reset();
    if (made) {
      io_uring_queue_exit(&ring_);
    }
  }

  bool uses_io_uring() const override { return usable_; }

  int write_and_sync(int file, std::string_view bytes) override {
    for (std::size_t done = 0; usable_;) {
      io_uring_sqe* request = io_uring_get_sqe(&ring_);
      io_uring_prep_write(request, file, bytes.data() + done,
                          static_cast<unsigned>(bytes.size() - done), done);
      // The write and its fdatasync as one request: nothing can reorder them or drop the second,
      // and this thread wakes once.
      request->rw_flags = RWF_DSYNC;
      const int result = run();
      if (result > 0) {
        done += static_cast<std::size_t>(result);
        if (done == bytes.size()) {
          return 0;
        }
      } else if (result == -ECANCELED) {
        usable_ = false;  // it never ran: no worker could be started, as under a limit on threads
      } else {
        return result < 0 ? -result : EIO;
      }
    }
    return Disk::write_and_sync(file, bytes);
  }

 private:
  // Workers do not inherit this thread's affinity, and would otherwise run on granted CPUs.
  bool confine_workers() {
    std::array<cpu_set_t, kCpuIdLimit / CPU_SETSIZE> cpus{};
    std::array<unsigned, 2> most_workers{1, 1};
    io_uring_register_iowq_max_workers(&ring_, most_workers.data());
    return sched_getaffinity(0, sizeof cpus, cpus.data()) == 0 &&
           io_uring_register_iowq_aff(&ring_, sizeof cpus, cpus.data()) == 0;
  }

  // A seccomp filter may allow a ring to be made and not to be entered.
  bool accepts_requests() {
    io_uring_prep_nop(io_uring_get_sqe(&ring_));
    return run() == 0;
  }

  // The result of the one prepared request.
  int run() {
    if (io_uring_submit_and_wait(&ring_, 1) != 1) {
      return -ECANCELED;
    }
    io_uring_cqe* completion = nullptr;
    int waited = -EINTR;
    while (waited == -EINTR) {
      waited = io_uring_wait_cqe(&ring_, &completion);
    }
    if (waited != 0) {
      usable_ = false;  // a late completion must not be taken for the next request's
      return -EIO;
    }
    const int result = completion->res;
    io_uring_cqe_seen(&ring_, completion);
    return result;
  }

  io_uring ring_{};
  bool usable_ = false;
  std::optional<ForkGuard> guard_;
};

}  // namespace

std::unique_ptr<Disk> open_ring_disk() {
  auto ring = std::make_unique<RingDisk>();
  return ring->uses_io_uring() ? std::move(ring) : std::make_unique<Disk>();
}

}  // namespace corepin
