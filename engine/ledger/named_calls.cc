// The Allocator's calls that take a name: allocate, release, look up and resize.
#include "engine/ledger/call.h"
#include "engine/policy/named_request.h"
#include "engine/policy/resize.h"

namespace corepin {
namespace {

void describe(const Policy& policy, const Seat& seat, const SlotSet& free, Grant& grant) {
  grant.pool = seat.terms.pool;
  grant.generation = seat.generation;
  grant.cpus = runs_on(policy, seat, free);
}

// Whether `request` is the one that `holding` was granted for.
bool is_repeat(const Topology& topology, const Holding& holding, const Request& request) {
  const Seat& seat = holding.seats.front();
  if (holding.is_pod || seat.terms.count != count_of(request)) {
    return false;
  }
  return seat.terms.pool == Pool::kShared ||
         (request.isolated == (seat.terms.pool == Pool::kIsolated) &&
          (request.exact == nullptr || *request.exact == topology.to_cpus(SlotSet(seat.cpus))));
}

// A request, and everything that an attempt at it needs.
struct Asking {
  const Policy& policy;
  Ledger& ledger;
  std::uint64_t epoch;
  std::string_view name;
  const Request& request;
  Grant& grant;
  CallOptions options;
  Refusal* why;

  [[gnu::always_inline]] Attempt grant_new(Transaction& transaction, const Usage& usage,
                                           unsigned count) const {
    Verdict verdict;
    if (!decide_request(policy, usage, request, count, grant.cpus, verdict)) [[unlikely]] {
      return refused(transaction, usage, verdict);
    }
    const std::int64_t charge = charge_of(request.isolated, count);
    grant.pool = request.isolated ? Pool::kIsolated : Pool::kExclusive;
    grant.generation = generation_at(epoch, transaction.version() + 1);
    Seat seat{.terms = {.pool = grant.pool, .count = count, .request_milli = charge},
              .generation = grant.generation,
              .cpus = grant.cpus.words()};
    const Holding holding{.request_milli = charge,
                          .charged_milli = charge,
                          .generation = grant.generation,
                          .seats = {&seat, 1}};
    if (options.dry_run) [[unlikely]] {
      return write_back(ledger, transaction, {}, true, why);
    }
    return attempt_of(put_holding(transaction, holding, grant.cpus), ledger, transaction.version(),
                      why);
  }

  [[gnu::noinline]] Attempt repeat(Transaction& transaction, const Usage& usage) const {
    return with_holding(transaction, usage.free.width(), [&](Holding& holding) -> Attempt {
      if (!is_repeat(policy.topology(), holding, request)) {
        Verdict verdict;
        verdict.refuse(Cause::kNameConflict, {count_of(request), request.isolated},
                       usage.free & policy.grantable(request.isolated));
        return refused(transaction, usage, verdict);
      }
      Seat& seat = holding.seats.front();
      if (options.renew) {
        seat.generation = holding.generation = generation_at(epoch, transaction.version() + 1);
      }
      describe(policy, seat, usage.free, grant);
      return options.renew ? write_back(ledger, transaction, holding, options.dry_run, why)
                           : Outcome{Status::kOk, false, transaction.version()};
    });
  }

  [[gnu::noinline]] Attempt refused(Transaction& transaction, const Usage& usage,
                                    const Verdict& verdict) const {
    const auto fits = [&](const Usage& empty) {
      SlotSet taken;
      Verdict ignored;
      return decide_request(policy, empty, request, count_of(request), taken, ignored);
    };
    return refuse(policy, transaction, usage, verdict, name, fits, why);
  }
};

}  // namespace

Outcome Allocator::allocate(std::string_view name, const Request& request, Grant& grant,
                            CallOptions options, Refusal* why) {
  if (!is_valid_name(name)) [[unlikely]] {
    return outcome_of(check_name(name, why));
  }
  unsigned count = request.count;
  if (!is_plain_and_valid(request)) [[unlikely]] {
    if (const Flaw flaw = check_request(policy_.topology(), request, why); flaw != Flaw::kNone) {
      return outcome_of(flaw);
    }
    count = count_of(request);
  }
  const Asking asking{policy_, *ledger_, epoch_, name, request, grant, options, why};
  Transaction transaction(*ledger_, name);
  Usage usage;
  for (;;) {
    read_with_usage(transaction, ledger_->shape().set_words, usage);
    if (const Attempt attempt = transaction.found() ? asking.repeat(transaction, usage)
                                                    : asking.grant_new(transaction, usage, count)) {
      return *attempt;
    }
  }
}

Outcome Allocator::release(std::string_view name, std::uint64_t generation, Refusal* why) {
  if (!is_valid_name(name)) [[unlikely]] {
    return outcome_of(check_name(name, why));
  }
  Transaction transaction(*ledger_, name);
  for (;;) {
    bool stale = false;
    transaction.read([&] {
      stale = generation != 0 && transaction.found() && transaction.read_generation() != generation;
    });
    if (!transaction.found() || stale) [[unlikely]] {
      return not_found(transaction.version(), name, {}, stale, why);
    }
    if (const Attempt attempt =
            attempt_of(transaction.erase(), *ledger_, transaction.version(), why)) {
      return *attempt;
    }
  }
}

Outcome Allocator::find(std::string_view name, std::string_view container, Grant& grant,
                        Refusal* why) const {
  return transact(*ledger_, name, why, [&](auto& transaction, auto& usage, Holding& holding) {
    if (const Seat* seat = holding.find(container)) {
      describe(policy_, *seat, usage.free, grant);
    } else if (holding.is_pod && container.empty()) {
      const auto pinned =
          std::ranges::find_if(holding.seats, [](auto& each) { return !each.cpus.empty(); });
      const Seat& first = pinned != holding.seats.end() ? *pinned : holding.seats.front();
      grant.pool = holding.own_cpus.empty() ? first.terms.pool : Pool::kPod;
      grant.generation = holding.generation;
      grant.cpus = holding.held(usage.free.width());
    } else {
      return not_found(transaction.version(), name, container, false, why);
    }
    return Outcome{Status::kOk, false, transaction.version()};
  });
}

Outcome Allocator::resize(std::string_view name, std::string_view container, unsigned count,
                          Grant& grant, CallOptions options, Refusal* why) {
  const Topology& topology = policy_.topology();
  if (const Flaw flaw = check_request(topology, {count}, why); flaw != Flaw::kNone) {
    return outcome_of(flaw);
  }
  return with_scratch<StoredSlot>(topology.cpus().size(), [&](StoredSlot* added) {
    return transact(
        *ledger_, name, why, [&](auto& transaction, auto& usage, Holding& holding) -> Attempt {
          Seat* const seat = holding.find(container);
          if (seat == nullptr) {
            return not_found(transaction.version(), name, container, false, why);
          }
          const Holding holding_before = holding;
          const Seat seat_before = *seat;
          Word kept[SlotSet::kMaxWords];
          const auto decide = [&](const Usage& given, Verdict& verdict) {
            holding = holding_before;
            *seat = seat_before;
            return decide_resize(policy_, given, holding, *seat, count, SetArena(kept), added,
                                 verdict);
          };
          if (Verdict verdict; !decide(usage, verdict)) {
            const auto fits_alone = [&](const Usage& empty) {
              *seat = seat_before;
              Verdict ignored;
              return decide(
                  {empty.free - holding.held(topology.width()), holding_before.charged_milli},
                  ignored);
            };
            return refuse(policy_, transaction, usage, verdict, name, fits_alone, why);
          }
          describe(policy_, *seat, usage.free, grant);
          return seat_before.terms == seat->terms
                     ? Outcome{Status::kOk, false, transaction.version()}
                     : write_back(*ledger_, transaction, holding, options.dry_run, why);
        });
  });
}

}  // namespace corepin
