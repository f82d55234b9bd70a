// What one caller after another may be told. It shares no code with the engine, and leaves open
// only which CPUs are picked and when a request is refused.
#pragma once

#include "tests/ledger/calls.h"

namespace corepin::testing {

class Model {
 public:
  // Whether `answer` is allowed now. If it is, the model moves on.
  bool accepts(const Call& call, const Answer& answer) {
    const bool ok = answer.status == Status::kOk;
    const Seats& seats = names_[call.name];
    switch (call.verb) {
      case Verb::kAllocate:
        return ok ? held_by(call.name) == seats[kUnnamed] &&
                        grant(call, answer, {0, 0, 0, answer.cpus})
                  : is_refusal(answer);
      case Verb::kAdmit:
      case Verb::kAdmitContainer:
        return ok ? seats[kUnnamed] == 0 && grant(call, answer, answer.seats) : is_refusal(answer);
      case Verb::kResize:
        return seats[call.seat] == 0 ? is_not_found(answer)
               : ok                  ? resize(call, answer)
                                     : is_refusal(answer);
      case Verb::kRelease:
      case Verb::kReleaseContainer:
        return release(call, answer);
      case Verb::kFind:
        return found(answer, call.seat == kUnnamed ? held_by(call.name) : seats[call.seat]);
      case Verb::kFindPod:
        return held_by(call.name) == 0 ? is_not_found(answer) : ok && answer.seats == seats;
      case Verb::kReadUsage:
        return answer.cpus == held_;
      case Verb::kSnapshot:
        return answer.cpus == held_ && answer.digest == digest();
    }
    return false;
  }

  Word held_by(unsigned name) const {
    const Seats& seats = names_[name];
    return seats[0] | seats[1] | seats[2] | seats[kUnnamed];
  }

 private:
  static bool is_refusal(const Answer& answer) {
    return !answer.changed &&
           (answer.status == Status::kRefused || answer.status == Status::kLimit);
  }
  static bool is_not_found(const Answer& answer) {
    return !answer.changed && answer.status == Status::kNotFound;
  }
  static bool found(const Answer& answer, Word cpus) {
    return cpus == 0 ? is_not_found(answer) : answer.status == Status::kOk && answer.cpus == cpus;
  }

  // `given` has 0 for each seat that the answer does not mention.
  bool grant(const Call& call, const Answer& answer, const Seats& given) {
    Seats after = names_[call.name];
    for (unsigned seat = 0; seat < given.size(); ++seat) {
      const bool asked = call.verb == Verb::kAdmit ? seat != kUnnamed : seat == call.seat;
      const unsigned count = seat == kUnnamed ? call.count : kContainerCpus[seat];
      if (!asked) {
        continue;
      }
      if (after[seat] != 0 ? given[seat] != after[seat] : count_bits(given[seat]) != count) {
        return false;
      }
      after[seat] = given[seat];
    }
    // A pod's repeat may put right what the pod is charged, which is not modelled.
    const bool recharged = call.verb != Verb::kAllocate && answer.changed;
    return move_to(call, answer, after, call.options.renew || recharged);
  }

  bool resize(const Call& call, const Answer& answer) {
    Seats after = names_[call.name];
    const Word before = std::exchange(after[call.seat], answer.cpus);
    return count_bits(answer.cpus) == call.count &&
           count_bits(before & answer.cpus) == std::min(count_bits(before), call.count) &&
           move_to(call, answer, after, false);
  }

  bool release(const Call& call, const Answer& answer) {
    Seats after{};
    if (call.verb == Verb::kReleaseContainer) {
      after = names_[call.name];
      after[call.seat] = 0;
    }
    if (answer.status != Status::kOk) {
      return is_not_found(answer) && (after == names_[call.name] || call.generation != 0);
    }
    return answer.changed && move_to({.name = call.name}, answer, after, false);
  }

  bool move_to(const Call& call, const Answer& answer, const Seats& after, bool rewritten) {
    const Word others = held_ & ~held_by(call.name);
    const bool changes = !call.options.dry_run && (rewritten || after != names_[call.name]);
    if (((after[0] | after[1] | after[2] | after[kUnnamed]) & others) != 0 ||
        (after[1] & after[2]) != 0 || answer.changed != changes) {
      return false;
    }
    if (changes) {
      names_[call.name] = after;
      held_ = others | held_by(call.name);
    }
    return true;
  }

  Word digest() const {
    Word sum = 0;
    for (unsigned name = 0; name < kNames; ++name) {
      for (unsigned seat = 0; seat <= kUnnamed; ++seat) {
        sum += digest_of(name, seat, names_[name][seat]);
      }
    }
    return sum;
  }

  std::array<Seats, kNames> names_{};
  Word held_ = 0;
};

}  // namespace corepin::testing
