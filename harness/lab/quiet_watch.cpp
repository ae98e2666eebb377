#include "harness/lab/quiet_watch.hpp"

#include <algorithm>

#include "core/identity/chatter.hpp"
#include "core/model/describe.hpp"

namespace brownout {
namespace {

using namespace std::chrono_literals;

/// A request is news so many times, and may be chatter from the next on.
constexpr int rounds_of_news = 3;
/// Longer than the usual lease or visibility timeout. Celery's is an hour.
constexpr Duration time_for_lease = 6min + 30s;
constexpr Duration time_for_longest_lease = 65min;
/// What a program keeps only in memory it takes up again soon, or never.
constexpr Duration time_for_timer = 65s;

/// How long the reference worked on after its calls.
Duration aftermath_of(const Reference& reference) {
  Duration longest{};
  for (const Run& run : reference.runs) {
    const Duration calls_end = std::ranges::max(run.calls, {}, &Call::end).end;
    for (const Exchange& exchange : run.exchanges) longest = std::max(longest, exchange.start - calls_end);
  }
  return longest;
}

}  // namespace

QuietWatch::QuietWatch(const World& world, const Plan& plan, const Reference* reference,
                       const std::vector<Call>& calls, const Clock& clock, bool is_brief)
    : world_(world),
      plan_(plan),
      reference_(reference),
      clock_(clock),
      is_brief_(is_brief || !world.is_service() || plan.load.settle == Duration::zero()),
      claims_success_(are_all_successes(calls)) {}

void QuietWatch::note_news(Duration at, Duration skipped) {
  last_news_ = std::max(last_news_, at);
  skipped_at_news_ = std::max(skipped_at_news_, skipped);
}

bool QuietWatch::is_news(const Exchange& exchange) {
  constexpr Duration shortest_pause = 5ms;
  if (exchange.failed || !world_.is_service()) return true;
  if (reference_ && is_beat(reference_->chatter, exchange)) return false;
  const auto& routes = world_.mocks.routes;
  const auto route = std::ranges::find(routes, exchange.route, &RouteSpec::name);
  const SentBytes* sent = exchange.detail.sent.get();
  const bool is_effect = exchange.effect != 0 && !route->catch_all && !route->guessed && !route->optional;
  if (is_effect || (sent && sent->purpose == Purpose::take && sent->answer != 0)) return true;

  const Beat beat = beat_of(exchange);
  Rhythm& rhythm = rhythms_.try_emplace({beat.shape, beat.answer}, Rhythm{beat}).first->second;
  const Duration pause = exchange.end - rhythm.latest;
  if (rhythm.rounds == 0) {
    rhythm.beat.request = kind_of_request(exchange);
    // A write that a fault has set going for ever is no heartbeat.
    rhythm.may_be_idle = plan_.faults.empty() || !exchange.may_change_server() || (sent && sent->answer == 0);
  } else if (pause < shortest_pause) {
    return rhythm.rounds <= rounds_of_news;
  } else {
    rhythm.beat.pace = std::max(rhythm.beat.pace, pause);
  }
  rhythm.latest = exchange.end;
  return ++rhythm.rounds <= rounds_of_news;
}

/// Its answer is only slow. What a fault holds, a stream and a long poll may all last for ever.
bool QuietWatch::is_at_work(const Exchange& open) const {
  const std::uint64_t shape = beat_of(open).shape;
  const auto same = rhythms_.lower_bound({shape, 0});
  const bool recurs = same != rhythms_.end() && same->first.first == shape;
  return !is_brief_ && open.fault.empty() && !open.is_bytes() && !open.detail.reply_is_stream && !recurs &&
         !(reference_ && has_shape_of(reference_->chatter, open)) &&
         clock_.now() - open.start < time_for_timer;
}

void QuietWatch::take_in(const Run& run) {
  while (taken_in_ < run.exchanges.size()) open_.push_back(static_cast<int>(++taken_in_));
  waits_.clear();
  std::erase_if(open_, [&](int id) {
    const Exchange& exchange = run.exchanges[id - 1];
    const bool is_open = exchange.ending == Ending::open;
    const bool met_fault = !exchange.fault.empty();
    if (met_fault && (is_open || exchange.failed)) failed_chains_.insert(exchange.chain);
    if (!is_open && !exchange.failed) failed_chains_.erase(exchange.chain);
    if (is_open && met_fault) note_news(exchange.start, exchange.skipped);
    if (is_open && is_at_work(exchange)) begin_anew();
    if (is_open && exchange.is_bytes() && exchange.detail.may_leave && !met_fault)
      waits_.emplace_back(beat_of(exchange)).request = describe(exchange);
    if (!is_open && exchange.end >= began_ && is_news(exchange)) {
      note_news(exchange.end, exchange.skipped);
      ++news_;
    }
    return !is_open;
  });
}

bool QuietWatch::lacks_effects(const Run& run) const {
  const auto is_work = [&](const Effect& effect) {
    return !has_shape_of(reference_->chatter, run.exchanges[effect.exchange - 1]);
  };
  return reference_ && claims_success_ &&
         std::cmp_less(std::ranges::count_if(run.effects, is_work),
                       std::min(reference_->runs[0].effects.size(), reference_->runs[1].effects.size()));
}

/// It is long where work may be waiting for its time: after trouble, and where no reference shows the end.
QuietWatch::Patience QuietWatch::patience(const Run& run) const {
  const Duration least = plan_.load.settle;
  if (is_brief_) return {least, least};
  const bool has_trouble = !failed_chains_.empty() || !run.kills.empty() || lacks_effects(run) ||
                           std::ranges::any_of(plan_.faults, [](const FaultRule& rule) {
                             return rule.triggers.until || rule.triggers.from;
                           });
  const Duration in_real_time = std::max<Duration>(least, !world_.has_store() ? 0s : has_trouble ? 10s : 3s);
  if (reference_ && !has_trouble) {
    const Duration usual = std::max(least, began_ + aftermath_of(*reference_) + least - last_news_);
    return {usual, usual};
  }
  Duration quiet = !world_.has_store()  ? time_for_timer
                   : lacks_effects(run) ? time_for_longest_lease
                                        : time_for_lease;
  for (const auto& [key, rhythm] : rhythms_) quiet = std::max(quiet, rhythm.beat.pace * 3 / 2);
  return {std::max(quiet, least), in_real_time};
}

std::optional<Duration> QuietWatch::look(const Run& run) {
  constexpr std::size_t most_news = 2000;
  take_in(run);
  const auto [quiet, in_real_time] = patience(run);
  const Duration now = clock_.now();
  const Duration really_quiet = now - last_news_ - (clock_.skipped() - skipped_at_news_);
  const Duration really_watched = now - began_ - (clock_.skipped() - skipped_at_first_);
  const bool skips_time = now - began_ > 2 * really_watched;
  const Duration longest = 31 * plan_.load.settle;
  const bool is_quiet = now >= last_news_ + quiet || (!skips_time && really_quiet >= in_real_time);
  const bool never_rests =
      is_brief_ ? now - began_ >= longest
                : news_ > most_news || now - began_ > std::max(longest, 2 * time_for_longest_lease) ||
                      really_watched > (skips_time ? 2 : 1) * std::max<Duration>(longest, 30s);
  if (is_quiet || never_rests) return std::nullopt;
  return std::min(last_news_ + quiet, now + std::max<Duration>((now - began_) / 4, 250ms));
}

std::vector<Beat> QuietWatch::chatter() const {
  if (reference_) return reference_->chatter;
  if (!world_.is_service()) return {};
  std::vector<Beat> found;
  for (const auto& [key, rhythm] : rhythms_) {
    const bool goes_on = clock_.now() - rhythm.latest <= rhythm.beat.pace * 3 / 2 + 50ms;
    if (rhythm.may_be_idle && rhythm.rounds > rounds_of_news && goes_on) found.push_back(rhythm.beat);
  }
  add_beats(found, waits_);
  return found;
}

std::vector<Beat> reads_among(std::span<const Exchange> exchanges) {
  std::vector<Beat> beats;
  for (const Exchange& exchange : exchanges) {
    if (exchange.is_bytes() && !exchange.failed && !exchange.may_change_server())
      beats.emplace_back(beat_of(exchange)).request = describe(exchange);
  }
  return beats;
}

}  // namespace brownout
