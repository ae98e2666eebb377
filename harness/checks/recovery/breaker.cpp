#include <algorithm>
#include <deque>
#include <map>
#include <tuple>

#include <fmt/format.h>

#include "harness/checks/check.hpp"
#include "harness/checks/recovery/trip_rule.hpp"

namespace brownout {
namespace {

/// A chain's start or end, in the order in which the upstream saw them.
struct ChainEvent {
  Duration at{};
  int order = 0;
  bool is_end = false;
  const Chain* chain = nullptr;
};

/// A permanent error, or a reply that a client may accept, shows that the upstream is alive.
bool counts_against(const Chain& chain) {
  return !chain.answered && !chain.last().permanent && !chain.last().tolerable &&
         chain.last().symptom != Symptom::crash;
}

/// Follows the chains of one upstream, and keeps the state that its breaker ought to be in.
class BreakerModel {
 public:
  BreakerModel(const Evidence& evidence, const RunEvidence& run, std::string_view name,
               const ExpectedBreaker& breaker, Tally& tally)
      : run_(run),
        name_(name),
        failures_(breaker),
        errors_(breaker),
        cooldown_(*breaker.cooldown),
        probes_(breaker.probes),
        allowance_(evidence.allowance),
        tally_(tally) {}

  /// `until` is when the subject's process was last seen, if it was started again.
  void follow(std::span<const Chain* const> chains, Duration until) {
    std::vector<ChainEvent> events;
    for (const Chain* chain : chains) {
      events.push_back({chain->first().start, chain->first().id, false, chain});
      events.push_back({chain->end(), chain->last().id, true, chain});
    }
    std::ranges::sort(events, {},
                      [](const ChainEvent& event) { return std::tie(event.at, event.order, event.is_end); });
    for (const auto& event : events) {
      event.is_end ? ended(*event.chain) : started(*event.chain);
      if (failed_) return;
    }
    check_for_silence(until);
    check_that_it_stays_closed(until);
  }

 private:
  void ended(const Chain& chain) {
    --in_flight_;
    const bool failed = counts_against(chain);
    // An answer to a probe closes the breaker, which then counts afresh.
    const bool was_resting = latest_failure_ && chain.first().start - latest_end_ >= cooldown_ / 10 * 9;
    if (!failed && (tripped_by_ || was_resting)) {
      failures_.reset();
      errors_.reset();
    }
    latest_end_ = chain.end();
    errors_.add(chain.end(), !chain.answered);
    tempted_by_ = nullptr;
    if (!failed) {
      failures_.add(chain.end(), false);
      if (chain.last().permanent && errors_.must_open() && !failures_.has_failures()) tempted_by_ = &chain;
      tripped_by_ = nullptr;
      probes_seen_.clear();
      last_good_ = chain.end();
      return;
    }
    latest_failure_ = &chain;
    // A client that works in parallel may have seen this failure before the good reply that we sent first.
    if (run_.run.concurrency > 1 && last_good_ && chain.end() <= *last_good_ + allowance_) return;
    failures_.add(chain.end(), true);
    if (tripped_by_ || !failures_.must_open()) return;
    tripped_by_ = &chain;
    tally_.judged();
  }

  /// After permanent errors alone, a call that fails without asking has met an open breaker.
  void check_that_it_stays_closed(Duration next_start) {
    // A real failure may have opened it, in ways that the declared figures leave open.
    if (!tempted_by_ || in_flight_ > 0 ||
        (latest_failure_ && tempted_by_->end() - latest_failure_->end() < 2 * cooldown_))
      return;
    tally_.judged();
    const auto& calls = run_.run.calls;
    const auto call = std::ranges::upper_bound(calls, tempted_by_->end(), {}, &Call::start);
    if (call == calls.end() || call->end + allowance_ >= next_start || call->outcome == Outcome::success ||
        was_stopped_elsewhere(*call, *tempted_by_))
      return;
    fail({{fmt::format("after permanent errors alone, {} got no request although calls went on", name_),
           "the breaker to stay closed"},
          run_.number,
          static_cast<int>(call - calls.begin()) + 1,
          tempted_by_->ids(),
          {"Opens its breaker on a permanent error",
           "count only timeouts, broken connections and 5xx against the breaker: a 4xx shows that the "
           "upstream is alive."}});
  }

  void started(const Chain& chain) {
    const Exchange& first = chain.first();
    check_for_silence(first.start);
    check_that_it_stays_closed(first.start);
    ++in_flight_;
    if (!tripped_by_ || failed_ || !began_after_trip(first)) return;
    while (!probes_seen_.empty() && first.start - probes_seen_.front()->start >= cooldown_ - allowance_)
      probes_seen_.pop_front();
    probes_seen_.push_back(&first);
    if (!probes_ && !is_after_a_failed_probe(first)) return;
    if (std::ssize(probes_seen_) <= probes_.value_or(1)) return;
    Violation seen{
        {fmt::format("after {}, {} got {} within {}", failures_.describe(), name_,
                     counted(probes_seen_.size(), "new request"),
                     format_duration(first.start - probes_seen_.front()->start)),
         fmt::format("at most {} in each cooldown of {}", probes_.value_or(1), format_duration(cooldown_))},
        run_.number,
        first.call,
        {tripped_by_->last().id}};
    for (const Exchange* probe : probes_seen_) seen.exchanges.push_back(probe->id);
    fail(std::move(seen));
  }

  /// With `probes` left out any number may go together, but none may follow one that is known to have failed.
  bool is_after_a_failed_probe(const Exchange& first) const {
    return probes_seen_.size() > 1 && latest_failure_ != tripped_by_ && knew_of(*latest_failure_, first);
  }

  bool began_after_trip(const Exchange& first) const { return knew_of(*tripped_by_, first); }

  /// Whether the client had surely seen the end of `chain` when it let `first` through.
  bool knew_of(const Chain& chain, const Exchange& first) const {
    if (first.start > chain.end() + allowance_) return true;
    const Call* earlier = run_.call(chain.first().call);
    const Call* later = run_.call(first.call);
    if (!earlier || !later || later == earlier) return false;
    return run_.run.concurrency == 1 || later->start > earlier->end;
  }

  void check_for_silence(Duration next_start) {
    if (!tripped_by_ || in_flight_ > 0) return;
    const Duration overdue = latest_failure_->end() + 2 * cooldown_ + allowance_;
    const auto& calls = run_.run.calls;
    for (auto call = std::ranges::lower_bound(calls, overdue, {}, &Call::start);
         call != calls.end() && call->start < next_start; ++call) {
      if (call->end >= next_start || was_stopped_elsewhere(*call, *latest_failure_)) continue;
      return fail(
          {{fmt::format("{} got no request for {} after its last failure, although calls went on", name_,
                        format_duration(std::min(next_start, calls.back().end) - latest_failure_->end())),
            fmt::format("a probe after {}", format_duration(cooldown_))},
           run_.number,
           static_cast<int>(call - calls.begin()) + 1,
           latest_failure_->ids(),
           {"Never closes its breaker again",
            "let a probe through once the cooldown is over, and free its slot however it ends."}});
    }
  }

  /// A call that another upstream, or that one's breaker, turned back never had a reason to come here.
  bool was_stopped_elsewhere(const Call& call, const Chain& own) const {
    constexpr std::ptrdiff_t most_searched = 1000;
    const auto end = std::ranges::upper_bound(run_.chains, call.end, {},
                                              [](const Chain& chain) { return chain.first().start; });
    return std::any_of(end - std::min(most_searched, end - run_.chains.begin()), end,
                       [&](const Chain& other) {
                         return !other.answered && other.first().route != own.first().route &&
                                other.end() > std::max(call.start - 2 * cooldown_, own.end());
                       });
  }

  void fail(Violation violation) {
    failed_ = true;
    tally_.fail(std::move(violation));
  }

  const RunEvidence& run_;
  std::string_view name_;
  TripRule failures_;
  TripRule errors_;  ///< as a breaker would count that takes permanent errors for failures
  Duration cooldown_;
  std::optional<int> probes_;
  Duration allowance_;
  Tally& tally_;
  int in_flight_ = 0;
  const Chain* tripped_by_ = nullptr;  ///< null while the breaker may be closed
  const Chain* tempted_by_ =
      nullptr;  ///< the last of enough permanent errors to open a breaker that counts them
  const Chain* latest_failure_ = nullptr;
  Duration latest_end_{};
  std::optional<Duration> last_good_;
  std::deque<const Exchange*> probes_seen_;
  bool failed_ = false;
};

void judge_breakers_in(const Evidence& evidence, const RunEvidence& run, Tally& tally) {
  std::map<std::string_view, std::vector<const Chain*>> guarded;
  for (const auto& chain : run.chains) {
    const auto& breaker = evidence.expect.policy_for(chain.first()).breaker;
    if (!breaker || (!breaker->after && !breaker->ratio) || !breaker->cooldown) continue;
    // An undo has to go through whatever the breaker says.
    if (!evidence.routes[chain.first().route].undoes.empty()) continue;
    guarded[breaker->per_route ? chain.first().route : chain.first().upstream].push_back(&chain);
  }
  for (const auto& [name, chains] : guarded) {
    const Exchange& any = chains.front()->first();
    const ExpectedPolicy& policy = evidence.expect.policy_for(any);
    // Where nothing is retried, each request is a chain whoever sent it.
    if (policy.retry.attempts != 1 && !std::ranges::all_of(chains, &Chain::certain)) {
      tally.doubt({{"concurrent calls share one port, so a retry cannot be told from a new request. Give the "
                    "route a `ref`, or declare retry = { attempts = 1 }"},
                   run.number},
                  policy.declared);
    } else if (run.met_refusal(any.upstream, {}, forever)) {
      tally.doubt(attempts_are_hidden(run, "breaker"), policy.declared);
    } else {
      // A service that is started again has a new breaker.
      for (auto first = chains.begin(); first != chains.end();) {
        const auto last = std::find_if(first, chains.end(), [&](const Chain* chain) {
          return evidence.history.of_service &&
                 chain->first().detail.restarts != (*first)->first().detail.restarts;
        });
        BreakerModel(evidence, run, name, *policy.breaker, tally)
            .follow({first, last}, last == chains.end() ? forever : last[-1]->first().start);
        first = last;
      }
    }
  }
}

void judge_breaker(const Evidence& evidence, Tally& tally) {
  for (const auto& run : evidence.runs) judge_breakers_in(evidence, run, tally);
  tally.conclude("the breaker opened only when it had to, and kept to its probes",
                 "no breaker was expected to open");
}

}  // namespace

const Check checks::breaker{
    .id = "breaker",
    .dimension = Dimension::recovery,
    .finds_omissions = true,
    .measures_time = true,
    .title = "The breaker opens, probes, and closes again",
    .why =
        "Without one, every call waits on a dead upstream and keeps it down; one "
        "that never closes outlasts the outage.",
    .fix = {"Keeps calling an upstream that is down",
            "share one breaker between calls, refuse at once while it is open, and let "
            "only a bounded number of probes through."},
    .judge = judge_breaker};

}  // namespace brownout
