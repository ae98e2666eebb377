#include "harness/checks/result/received.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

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
};

void count_reply(const Exchange& attempt, Replies& replies) {
  const std::string* body = attempt.detail.reply.get();
  if (!body || attempt.status == 0) return;
  if (attempt.failed) {
    replies.partial += attempt.symptom == Symptom::soft_error ? 0 : 1;
    return;
  }
  ++replies.whole;
  if (!replies.first) replies.first = body;
  replies.varied = replies.varied || *body != *replies.first;
}

bool rightly_lacks_data(const Operation& operation, const ReferenceCounts* in_reference) {
  if (operation.chains.size() > 1) return true;
  if (operation.answered || operation.fate == Fate::missing) return false;
  // A twin got the data, or an unfollowed redirect left the call with none.
  if (operation.fate == Fate::needless) return in_reference && in_reference->optional;
  return operation.last().status / 100 != 3;
}

std::unordered_map<std::uint64_t, Replies> replies_by_content(const CallWork& work) {
  std::unordered_map<std::uint64_t, Replies> all;
  for (const Operation& operation : work.operations) {
    if (operation.request->is_bytes()) continue;
    const ReferenceCounts* in_reference = work.counts_of(operation.identity().content);
    Replies& replies = all[operation.identity().content];
    for (const Chain* chain : operation.chains) {
      for (const Exchange* attempt : chain->attempts) count_reply(*attempt, replies);
    }
    replies.rightly_lacking = replies.rightly_lacking || rightly_lacks_data(operation, in_reference);
    replies.missing = replies.missing || operation.fate == Fate::missing;
    replies.differ = in_reference && replies.varied && replies.whole > in_reference->made;
  }
  return all;
}

std::unordered_set<std::string_view> words_of_failed_requests(const CallWork& work) {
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

Received::Received(const CallWork& work) {
  const auto got = replies_by_content(work);
  const auto logged = words_of_failed_requests(work);
  other_data = std::ranges::any_of(
      got, [](const auto& entry) { return entry.second.rightly_lacking || entry.second.differ; });
  other_data = other_data || std::ranges::any_of(work.operations, &Operation::is_stand_in);
  for (const Chain* in_reference : work.reference_runs[0]->chains_in_call[work.number]) {
    const auto content = in_reference->first().detail.identity.content;
    const Replies replies = got.contains(content) ? got.at(content) : Replies{};
    const ReferenceCounts& counts = *work.counts_of(content);
    const bool is_excused =
        replies.rightly_lacking || replies.differ ||
        (((other_data && !replies.missing) || counts.optional) && replies.whole < counts.done);
    const bool is_repeated =
        !is_excused && counts.pace == Duration::zero() && replies.whole + replies.partial > counts.made;
    got_a_reply_twice = got_a_reply_twice || (is_repeated && replies.whole > counts.made);
    if (!is_excused && !is_repeated) continue;
    for (const auto& [value, text] : values_in(in_reference->last())) {
      const auto words = words_in(text);
      if (is_excused) excused.insert(value);
      // A program may name what it asks for with each attempt.
      if (is_repeated && !std::ranges::all_of(words, [&](auto word) { return logged.contains(word); }))
        repeated.insert(value);
    }
  }
}

}  // namespace brownout
