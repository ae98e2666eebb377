#include "reports/html/timeline_layout.hpp"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "core/base/text.hpp"
#include "reports/wording.hpp"

namespace brownout::html {
namespace {

constexpr double least_timeline_width = 680;
constexpr std::size_t most_labelled = 24;
constexpr std::size_t most_calls_drawn = 150;
constexpr std::size_t most_windows_drawn = 20;
constexpr std::size_t most_kills_drawn = 50;

constexpr Density roomy{true, 64, 21, 22, 8, 8};
constexpr Density dense{false, 16, 2, 12, 1, 20};

/// A generous guess at a label's width, since the font is the reader's.
double room_for(std::string_view label) {
  return 7.0 * static_cast<double>(columns_of(escape_controls(label))) + 8;
}

/// Then the later one is no retry.
bool was_restarted_between(const Run& run, const Exchange& earlier, const Exchange& later) {
  return std::ranges::any_of(run.kills, [&](const Kill& kill) {
    return (kill.call == 0 || kill.call == later.call) && kill.restarted_at > earlier.start &&
           kill.restarted_at <= later.start;
  });
}

}  // namespace

std::string attempt_label(const Exchange& exchange) {
  const bool committed = exchange.effect != 0 && !exchange.replayed;
  const Duration held = exchange.end - exchange.start;
  return answer_of(exchange) + (held >= std::chrono::milliseconds{100} ? " " + format_duration(held) : "") +
         (committed ? " ◆" : "") + (exchange.undoes != 0 ? " ↺" : "");
}

std::string route_caption(const Exchange& exchange) {
  return clip(exchange.method, 8) + " " + clip(exchange.path, 16);
}

std::string wait_label(const Attempt& attempt) {
  const Duration wait = attempt.exchange->start - attempt.previous->exchange->end;
  return wait < Duration::zero() ? "" : format_duration(wait);
}

std::string hint_label(const Exchange& exchange) {
  return "Retry-After " + format_duration(std::max(*exchange.retry_at - exchange.end, Duration::zero()));
}

std::string window_label(const FaultWindow& window) {
  return fmt::format("{} fault, {} to {}", escape_controls(clip(window.kind, 24)),
                     format_duration(window.from), format_duration(window.until));
}

TimelineLayout::TimelineLayout(const Excerpt& excerpt)
    : excerpt_{excerpt},
      density_{std::max(excerpt.exchanges.size(), excerpt.run->calls.size()) <= most_labelled ? roomy
                                                                                              : dense} {
  if (!excerpt.exchanges.empty() && excerpt.exchanges.size() < excerpt.run->exchanges.size()) {
    from_ = until_ = excerpt.exchange(*excerpt.exchanges.begin()).start;
    for (const int id : excerpt.exchanges) until_ = std::max(until_, excerpt.exchange(id).end);
  }
  place_attempts();
  place_kills();
  place_calls();
  place_windows();
  axis_.lay_out(least_timeline_width);
}

Lane& TimelineLayout::lane_of(std::string_view upstream) {
  const auto found = std::ranges::find(lanes_, upstream, &Lane::name);
  return found == lanes_.end() ? lanes_.emplace_back(Lane{upstream}) : *found;
}

void TimelineLayout::ask_room(Moment earlier, Moment later, std::string_view label, double when_bare) {
  axis_.keep_apart(earlier, later, density_.labelled ? room_for(label) : when_bare);
}

/// At equal times: a call's start, its exchanges in order of arrival, its end.
void TimelineLayout::place_attempts() {
  std::map<int, const Attempt*> latest_of_chain;
  const Attempt* latest = nullptr;
  for (const Exchange& exchange : excerpt_.run->exchanges) {
    if (!excerpt_.exchanges.contains(exchange.id)) {
      latest_of_chain.erase(exchange.chain);
      continue;
    }
    Attempt& attempt = attempts_[exchange.id];
    attempt = {&exchange,
               {axis_.add(exchange.start, 4L * exchange.id + 1),
                axis_.add(std::max(exchange.start, exchange.end), 4L * exchange.id + 2)}};
    if (exchange.chain != 0) attempt.previous = std::exchange(latest_of_chain[exchange.chain], &attempt);
    if (attempt.previous != nullptr &&
        was_restarted_between(*excerpt_.run, *attempt.previous->exchange, exchange))
      attempt.previous = nullptr;
    ask_room(attempt.span.start, attempt.span.end, attempt_label(exchange), 3);
    if (latest != nullptr) axis_.keep_apart(latest->span.end, attempt.span.start, density_.apart);
    if (attempt.previous != nullptr)
      ask_room(attempt.previous->span.end, attempt.span.start, wait_label(attempt), 1);
    if (exchange.retry_at) {
      attempt.retry_at = axis_.add(std::max(*exchange.retry_at, exchange.end), 4L * exchange.id + 2);
      ask_room(attempt.span.start, *attempt.retry_at, hint_label(exchange), 0);
    }
    lane_of(exchange.upstream).attempts.push_back(&attempt);
    latest = &attempt;
  }
  keep_routes_apart();
  keep_hints_apart();
}

/// A hint's label stands under its attempt, since the moments that several name may lie close together.
void TimelineLayout::keep_hints_apart() {
  for (const Lane& lane : lanes_) {
    const Attempt* hinted = nullptr;
    for (const Attempt* attempt : lane.attempts) {
      if (!attempt->retry_at) continue;
      if (hinted != nullptr)
        ask_room(hinted->span.start, attempt->span.start, hint_label(*hinted->exchange), 0);
      hinted = attempt;
    }
  }
}

void TimelineLayout::place_kills() {
  for (const Kill& kill : excerpt_.run->kills) {
    if (kill.at < from_ || kill.at > until_ || kills_.size() == most_kills_drawn) continue;
    const long rank = 4L * std::ranges::count_if(excerpt_.run->exchanges,
                                                 [&](const Exchange& one) { return one.start <= kill.at; }) +
                      2;
    const Span span{axis_.add(kill.at, rank),
                    axis_.add(std::clamp(kill.restarted_at.value_or(kill.at), kill.at, until_), rank)};
    if (kill.restarted_at) axis_.keep_apart(span.start, span.end, density_.apart);
    kills_.emplace_back(&kill, span);
  }
}

void TimelineLayout::place_parts(int number, Span whole) {
  const Call& call = excerpt_.run->calls[number - 1];
  std::string_view beginning;
  const auto add = [&](Moment end, std::string_view ending, bool was_killed) {
    calls_.push_back({number, {whole.start, end}, fmt::format("{}{}", beginning, ending), was_killed});
    ask_room(whole.start, end, calls_.back().label, 3);
  };
  for (const auto& [kill, span] : kills_) {
    if ((kill->call != 0 && kill->call != number) || kill->at < call.start || kill->at > call.end) continue;
    add(span.start,
        (kill->process.empty() ? "got " : escape_controls(clip(kill->process, 40)) + " got ") +
            escape_controls(clip(kill->signal, 10)),
        true);
    const bool goes_on = kill->restarted_at && kill->restarted_at <= call.end;
    whole.start = goes_on ? span.end : span.start;
    beginning = goes_on ? "started again, " : "";
  }
  add(whole.end, name_of(call.outcome), false);
}

/// Leaves room for the route's name over the first attempt of a chain.
void TimelineLayout::keep_routes_apart() {
  for (const Lane& lane : lanes_) {
    const Attempt* first = nullptr;
    for (const Attempt* attempt : lane.attempts) {
      if (attempt->previous != nullptr) continue;
      if (first != nullptr && first->exchange->end <= attempt->exchange->start) {
        ask_room(first->span.start, attempt->span.start, route_caption(*first->exchange), 0);
      }
      if (density_.labelled)
        axis_.keep_room_after(attempt->span.start, room_for(route_caption(*attempt->exchange)));
      first = attempt;
    }
  }
}

void TimelineLayout::place_calls() {
  std::map<int, std::pair<int, int>> ids_of_call;
  for (const auto& [id, attempt] : attempts_) {
    ids_of_call.try_emplace(attempt.exchange->call, id, id).first->second.second = id;
  }
  long rank = 0;
  for (int number = 0; const Call& call : excerpt_.run->calls) {
    const auto ids = ids_of_call.find(++number);
    const bool has_attempts = ids != ids_of_call.end();
    if (!has_attempts && (call.end <= from_ || call.start >= until_ || calls_.size() >= most_calls_drawn))
      continue;
    const long start_rank = has_attempts ? 4L * ids->second.first : rank;
    if (has_attempts) rank = 4L * ids->second.second + 3;
    const Span span{axis_.add(std::clamp(call.start, from_, until_), start_rank),
                    axis_.add(std::clamp(std::max(call.start, call.end), from_, until_), rank)};
    if (!calls_.empty()) axis_.keep_apart(calls_.back().span.end, span.start, density_.apart);
    place_parts(number, span);
  }
}

void TimelineLayout::place_windows() {
  for (std::size_t drawn = 0; const FaultWindow& window : excerpt_.run->windows) {
    if (window.until < std::max(from_, window.from) || window.from > until_ || ++drawn > most_windows_drawn)
      continue;
    const Span span{axis_.add(std::max(window.from, from_), -1),
                    axis_.add(std::min(window.until, until_),
                              window.until > until_ ? std::numeric_limits<long>::max() : -1)};
    axis_.keep_apart(span.start, span.end, 4);
    axis_.keep_room_after(span.start, room_for(window_label(window)));
    lane_of(window.upstream).windows.emplace_back(&window, span);
  }
}

}  // namespace brownout::html
