#include "harness/checks/result/received.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "harness/checks/products/file_roles.hpp"
#include "harness/checks/result/reply_values.hpp"

namespace brownout {
namespace {

/// Those to one request of the reference.
struct Replies {
  int whole = 0;
  int partial = 0;
  const std::string* first = nullptr;
  bool varied = false;
  bool differ = false;           ///< it was asked again, and the answer had changed
  bool missing = false;          ///< it was asked for in vain, so no other gap explains it
  bool rightly_lacking = false;  ///< the call went on without its data, and may
  bool is_optional = false;
  bool came_otherwise = false;  ///< it came in other pieces, or only the server knows its answer
};

void count_reply(const Exchange& attempt, Replies& replies) {
  const std::string* body = attempt.detail.reply.get();
  if (!body || attempt.status == 0) return;
  if (attempt.failed) {
    const bool is_other_reply =
        attempt.symptom == Symptom::soft_error || attempt.symptom > Symptom::cut_answer;
    replies.partial += is_other_reply ? 0 : 1;
    // Bytes have no values that could be counted.
    replies.came_otherwise = replies.came_otherwise || !is_text(*body);
    return;
  }
  ++replies.whole;
  if (!replies.first) replies.first = body;
  replies.varied = replies.varied || *body != *replies.first;
}

/// Decides which operations leave a call with other data than the reference, through no fault of its own.
class OtherData {
 public:
  explicit OtherData(const CallWork& work) : work_(work) {
    for (const Operation& operation : work.operations) {
      if (operation.answered && !work.counts_of(operation.identity().content))
        last_unusual_ = operation.request->id;
    }
  }

  bool follows_from(const Operation& operation) {
    // The conversation has gone another way.
    if (operation.last().model_misbehaved()) return !operation.is_missing();
    if (operation.chains.size() > 1) return !is_piece(operation, operation);
    if (operation.excused_by(Excuse::stand_in)) return !is_piece(*operation.stand_in, operation);
    const Exchange& last = operation.last();
    // Its retry was told that the work is done already.
    if (operation.answered) return last.status >= 400 && operation.request->failed && operation.was_applied();
    if (operation.excused_by(Excuse::tolerable_reply)) return last.status / 100 != 3;
    // One that has lost the answer to a write may look the result up, or take it from its journal.
    if (operation.done.least > 0 &&
        (last_unusual_ > last.id || work_.call->crashes > 0 || work_.call->reruns > 0))
      return true;
    return std::ranges::any_of(
        std::array{Excuse::optional_route, Excuse::absent, Excuse::fallback, Excuse::passed_on},
        [&](Excuse excuse) { return operation.excused_by(excuse); });
  }

 private:
  /// After a permanent error a client asks for something else. After any other it may only have made its
  /// pages smaller.
  bool is_piece(const Operation& other, const Operation& failed) {
    const bool was_rejected = !failed.met_only_refusals() && failed.chains.front()->last().permanent;
    const bool is_of_agent = failed.request->detail.after_turn != 0 || failed.request->detail.turn;
    if (!other.answered || was_rejected || is_of_agent || failed.request->may_change_server()) return false;
    if (!known_) {
      known_.emplace();
      for (const Chain* chain : work_.reference_runs[0]->chains_in_call[work_.number])
        known_->merge(values_in(chain->last()));
    }
    const auto values = values_in(other.last());
    // A page may also say where it begins, and how long it is.
    const auto is_known = [&](const auto& value) {
      return known_->contains(value.first) || value.second.size() < 3;
    };
    return !values.empty() && std::ranges::all_of(values, is_known);
  }

  const CallWork& work_;
  int last_unusual_ = 0;
  std::optional<ReplyValues> known_;
};

std::unordered_map<std::uint64_t, Replies> replies_by_content(const CallWork& work) {
  std::unordered_map<std::uint64_t, Replies> all;
  OtherData other_data(work);
  for (const Operation& operation : work.operations) {
    if (operation.request->is_bytes()) continue;
    const ReferenceCounts* in_reference = work.counts_of(operation.identity().content);
    Replies& replies = all[operation.identity().content];
    for (const Chain* chain : operation.chains) {
      for (const Exchange* attempt : chain->attempts) count_reply(*attempt, replies);
    }
    replies.rightly_lacking = replies.rightly_lacking || other_data.follows_from(operation);
    replies.is_optional = replies.is_optional || operation.excused_by(Excuse::optional_route);
    replies.came_otherwise = replies.came_otherwise || operation.chains.size() > 1 || operation.stand_in ||
                             (!operation.answered && operation.done.least > 0);
    replies.missing = replies.missing || operation.is_missing();
    replies.differ = in_reference && replies.varied && replies.whole > in_reference->made;
  }
  return all;
}

/// While a breaker is open, a fallback stands in for a request that is not even made.
bool falls_back_unasked(const CallWork& work) {
  std::unordered_set<const Operation*> explained;
  for (const Operation& operation : work.operations) {
    if (operation.excused_by(Excuse::stand_in)) explained.insert(operation.stand_in);
  }
  return std::ranges::any_of(
      work.operations, [&](const Operation& one) { return one.is_stand_in && !explained.contains(&one); });
}

std::unordered_set<std::string_view> words_in_failed_requests(const CallWork& work) {
  std::unordered_set<std::string_view> words;
  const auto add = [&](std::string_view text) {
    for (const auto word : words_in(text)) words.insert(word);
  };
  for (const Chain* chain : work.run.chains_in_call[work.number]) {
    const Exchange& first = chain->first();
    if (!first.failed) continue;
    add(first.path);
    add(first.query);
    const auto text = first.transcript ? std::string_view(first.transcript->request) : "";
    add(text.substr(std::min(text.find("\n\n"), text.size())));
  }
  return words;
}

}  // namespace

void Received::excuse(const Chain& in_reference) {
  excused_sources.insert(in_reference.first().detail.identity.content);
  for (const auto& [value, text] : values_in(in_reference.last())) excused.insert(value);
}

Received::Received(const CallWork& work) : words_of_failed_requests(words_in_failed_requests(work)) {
  constexpr std::size_t most_cut_replies = 16;
  const auto got = replies_by_content(work);
  const auto any = [&](auto holds) {
    return std::ranges::any_of(got, [&](const auto& entry) { return holds(entry.second); });
  };
  // The loss of an optional request is no reason to leave out those that are required.
  const bool went_another_way = falls_back_unasked(work) || any([](const Replies& one) {
                                  return (one.rightly_lacking && !one.is_optional) || one.differ;
                                });
  other_data = went_another_way || any(std::mem_fn(&Replies::rightly_lacking));
  // Each time that it is run, a program writes its own part, and perhaps the earlier ones again.
  const bool ran_once = work.call->reruns == 0 && work.call->crashes == 0;
  for (const Chain* in_reference : work.reference_runs[0]->chains_in_call[work.number]) {
    const auto content = in_reference->first().detail.identity.content;
    const Replies replies = got.contains(content) ? got.at(content) : Replies{};
    const ReferenceCounts& counts = *work.counts_of(content);
    if (replies.rightly_lacking || replies.differ ||
        (((went_another_way && !replies.missing) || counts.optional) && replies.whole < counts.done)) {
      excuse(*in_reference);
    } else if (counts.pace == Duration::zero() && replies.whole + replies.partial > counts.made) {
      got_a_reply_twice = got_a_reply_twice || replies.whole > counts.made;
      for (const auto& [value, text] : ran_once ? values_in(in_reference->last()) : ReplyValues{}) {
        if (!std::ranges::all_of(words_in(text),
                                 [&](auto word) { return words_of_failed_requests.contains(word); }))
          repeated.insert(value);
      }
      if (ran_once && replies.partial > 0 && in_reference->last().detail.reply &&
          cut_replies.size() < most_cut_replies)
        cut_replies.emplace_back(*in_reference->last().detail.reply);
    }
  }
  totals_must_match =
      ran_once && !other_data && (got_a_reply_twice || any(std::mem_fn(&Replies::came_otherwise)));
}

Received Received::all_that_is_required(const CallWork& work) {
  Received received;
  received.is_strict = true;
  for (const Chain* in_reference : work.reference_runs[0]->chains_in_call[work.number]) {
    if (work.counts_of(in_reference->first().detail.identity.content)->optional)
      received.excuse(*in_reference);
  }
  return received;
}

void Received::add(const Received& other) {
  excused.insert(other.excused.begin(), other.excused.end());
  excused_sources.insert(other.excused_sources.begin(), other.excused_sources.end());
  repeated.insert(other.repeated.begin(), other.repeated.end());
  other_data = other_data || other.other_data;
  totals_must_match = !other_data && (totals_must_match || other.totals_must_match);
}

}  // namespace brownout
