#include "harness/lab/reruns.hpp"

#include <algorithm>
#include <ranges>
#include <span>

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "core/model/describe.hpp"
#include "harness/checks/products/file_roles.hpp"
#include "harness/checks/result/reply_values.hpp"

namespace brownout {
namespace {

/// Without what is new in every run: ids, ports and times.
std::uint64_t gist_of(const LeftFile& file) {
  constexpr std::size_t longest_count = 4;
  std::uint64_t gist = mix(digest(pattern_of(file.path)), static_cast<int>(file.kind));
  if (!is_text(file.bytes()) || !file.is_kept_whole()) return mix(gist, file.size);
  for (const auto word : words_in(file.bytes())) {
    if (word.size() <= longest_count || !has_digit(word)) gist = digest(word, gist);
  }
  return gist;
}

bool may_be_in_the_way(const LeftFile& file) {
  return role_of(file.path) != FileRole::log && !file.is_as_before;
}

/// By the request that each is an attempt at, the broken replies that no good one has followed.
std::map<int, std::uint64_t> lasting_failures(const Run& run) {
  std::map<int, std::uint64_t> failures;
  for (const Exchange& exchange : run.exchanges) {
    const bool is_wrong = exchange.symptom == Symptom::bad_syntax || exchange.symptom == Symptom::wrong_bytes;
    if (!exchange.failed) failures.erase(exchange.chain);
    if (exchange.failed && !exchange.fault.empty())
      failures[exchange.chain] =
          is_wrong ? mix(digest(exchange.path), digest(exchange.detail.reply ? *exchange.detail.reply : ""))
                   : 0;
  }
  return failures;
}

bool has_unusual_files(const LeftFiles& left, const Reference& reference) {
  auto usual = patterns_in(reference.runs[0].left);
  usual.merge(patterns_in(reference.runs[1].left));
  return std::ranges::any_of(left.files, [&](const LeftFile& file) {
    return may_be_in_the_way(file) && !file.path.starts_with("$TMPDIR") &&
           !usual.contains(pattern_of(file.path));
  });
}

}  // namespace

std::optional<std::uint64_t> leftovers_of(const Run& seen, const std::vector<Call>& calls,
                                          const LeftFiles& left, const Reference* reference) {
  const auto failures = lasting_failures(seen);
  const bool went_well = are_all_successes(calls);
  if (went_well && failures.empty() && !(reference && has_unusual_files(left, *reference)))
    return std::nullopt;
  std::set<std::uint64_t> parts;
  for (const LeftFile& file : left.files) {
    if (may_be_in_the_way(file)) parts.insert(gist_of(file));
  }
  const bool has_files = !parts.empty() || left.are_shared;
  for (const Exchange& exchange : seen.exchanges) {
    const bool reached_database =
        exchange.detail.sent && exchange.detail.sent->reached_server && exchange.may_change_server();
    const bool is_undone = exchange.effect != 0 && seen.effects[exchange.effect - 1].undone_by != 0;
    if (reached_database) parts.insert(digest(exchange.method));
    if (exchange.was_applied())
      parts.insert(mix(reference ? exchange.detail.identity.content : exchange.detail.identity.target,
                       is_undone ? 1 : 0));
  }
  if (parts.empty()) return std::nullopt;
  // Wrong bytes may lie in any of the files.
  for (const auto& [chain, wrong_bytes] : has_files ? failures : std::map<int, std::uint64_t>{})
    parts.insert(wrong_bytes);
  std::uint64_t sum = went_well ? 1 : 0;
  for (const auto part : parts) sum = mix(sum, part);
  return sum;
}

bool may_be_followed(const std::vector<Call>& calls, bool of_service) {
  // What brownout's own kill leaves is a consequence of the hang.
  if (calls.empty() || std::ranges::any_of(calls, &Call::stopped)) return false;
  const Call& last = calls.back();
  return !of_service || last.ending == CallEnding::hung_up ||
         (last.outcome != Outcome::success && last.ending == CallEnding::finished);
}

std::vector<Duration> pauses_before_reruns(bool of_service, bool meets_real_time) {
  using namespace std::chrono_literals;
  // A breaker has to close, or a lock to expire.
  if (of_service)
    return meets_real_time ? std::vector<Duration>{0s, 1s, 4s, 15s, 45s}
                           : std::vector<Duration>{0s, 5s, 1min, 5min, 1h};
  return meets_real_time ? std::vector<Duration>{0s} : std::vector<Duration>{0s, 1h};
}

/// Only the end of a run closes the exchanges that are open, and with that tells how much of a reply had
/// gone.
void complete_open_exchanges(Run& run, const Run& at_end) {
  for (Exchange& exchange : run.exchanges) {
    const Exchange& later = at_end.exchanges[exchange.id - 1];
    if (exchange.ending == Ending::open && later.ending != Ending::replied) exchange.status = later.status;
  }
}

std::string last_refusal_after(std::size_t earlier, const Run& run) {
  const auto exchanges = std::span(run.exchanges).subspan(earlier) | std::views::reverse;
  const auto found = std::ranges::find_if(
      exchanges, [](const Exchange& one) { return one.status >= 400 && one.may_change_server(); });
  return found == exchanges.end() ? "" : fmt::format("{} got {}", describe(*found), status_of(*found));
}

}  // namespace brownout
