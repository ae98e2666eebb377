#include "harness/checks/result/unread_body.hpp"

#include <algorithm>

#include "core/model/http_rules.hpp"
#include "harness/checks/result/reference_output.hpp"

namespace brownout {
namespace {

/// With a byte before and after it, so that every part has two neighbours.
std::string with_ends(const std::optional<std::string>& text) { return "\n" + text.value_or("") + '\0'; }

/// Whether the broken body stands in the output just as the good one does in the reference's.
bool printed_as_it_came(const std::string& usual_output, const std::string& good, const std::string& output,
                        const std::string& broken, bool as_a_line_too) {
  for (auto at = usual_output.find(good); at != std::string::npos && !good.empty();
       at = usual_output.find(good, at + good.size())) {
    const char next = usual_output[at + good.size()];
    if (at > 0 && (as_a_line_too || next != '\n') &&
        output.find(usual_output[at - 1] + broken + next) != std::string::npos)
      return true;
  }
  return false;
}

bool passed_on(const CallWork& work, const Operation& operation) {
  const auto& broken = operation.last().detail.reply;
  const auto& reference_chains = work.reference_runs[0]->chains_in_call[work.number];
  const auto in_reference =
      std::ranges::find(reference_chains, operation.identity().content,
                        [](const Chain* chain) { return chain->first().detail.identity.content; });
  if (!broken || in_reference == reference_chains.end() || !(*in_reference)->last().detail.reply)
    return false;
  const auto sends = [](const std::vector<const Chain*>& chains, const std::string& body) {
    return std::ranges::any_of(chains, [sent = digest(body)](const Chain* chain) {
      return is_write(chain->first().method) && chain->first().body_digest == sent;
    });
  };
  const std::string& good = *(*in_reference)->last().detail.reply;
  // Printing it as a line is not quite byte for byte. Whoever breaks JSON in a scenario of their own expects
  // such a client to parse it; an audit cannot know that.
  const bool as_a_line_too = !work.reference_is_on_doubt;
  return (sends(reference_chains, good) && sends(work.run.chains_in_call[work.number], *broken)) ||
         printed_as_it_came(with_ends(work.reference_runs[0]->call(work.number)->printed.text), good,
                            with_ends(work.call->printed.text), *broken, as_a_line_too);
}

bool made_reference_requests(const CallWork& work) {
  std::unordered_map<std::uint64_t, int> made;
  for (const Operation& operation : work.operations) ++made[operation.identity().content];
  return std::ranges::all_of(work.reference_runs[0]->chains_in_call[work.number], [&](const Chain* chain) {
    const auto content = chain->first().detail.identity.content;
    return work.counts_of(content)->optional || made[content] >= work.counts_of(content)->done;
  });
}

bool printed_as_in_reference(CallWork& work) {
  const ReferenceOutput in_reference(work.reference_runs, work.number);
  const OutputLines printed = in_reference.read(work.call->printed.text.value_or(""));
  if (in_reference.missing_value(printed, {}) || in_reference.lacks_a_line(printed)) return false;
  const auto changed = in_reference.changed_numbers(printed);
  const auto& derived = work.reference->derived_numbers;
  work.wants_derived_numbers = !changed.empty() && !derived;
  return !derived ||
         std::ranges::none_of(changed, [&](const auto& number) { return derived->contains(number.place); });
}

}  // namespace

bool only_body_is_broken(const Operation& operation) {
  const Exchange& last = operation.last();
  if (operation.met_only_refusals() || last.status / 100 != 2) return false;
  // A client that leaves at once was not waiting for the body. One that times out has noticed.
  const bool left_at_once =
      last.ending == Ending::client_left && last.end - last.start < std::chrono::milliseconds{500};
  return last.symptom == Symptom::bad_syntax || (left_at_once && last.symptom != Symptom::cut_body);
}

void excuse_unread_bodies(CallWork& work) {
  const auto is_candidate = [](const Operation& operation) {
    return operation.fate == Fate::missing && only_body_is_broken(operation);
  };
  if (!work.is_comparable() || std::ranges::none_of(work.operations, is_candidate)) return;
  const bool ignored = made_reference_requests(work) && printed_as_in_reference(work);
  // Each looks through the whole output.
  int searches_left = 16;
  for (Operation& operation : work.operations) {
    if (is_candidate(operation) && (ignored || --searches_left < 0 || passed_on(work, operation)))
      operation.fate = Fate::unread;
  }
}

}  // namespace brownout
