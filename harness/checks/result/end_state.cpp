#include "harness/checks/result/end_state.hpp"

#include <algorithm>

#include "harness/checks/products/file_roles.hpp"
#include "harness/checks/result/comparison.hpp"
#include "harness/checks/result/observed_state.hpp"

namespace brownout {
namespace {

bool has_same_observation(const CallWork& work) {
  const auto& [first, second] = work.reference->runs;
  const auto& observed = work.run.run.observed;
  if (!first.observed || !second.observed) return true;
  return work.compares_state() && !compare_state(*observed, {*first.observed, *second.observed});
}

}  // namespace

EndState::EndState(const CallWork& work, Questions& questions) : work_(work), questions_(questions) {
  find_sources();
  const LeftFiles& in_reference = work.reference->runs[0].left;
  const auto may_be_result = [](const std::string& path) { return role_of(path) < FileRole::cache; };
  is_all_seen_ = !in_reference.are_shared && in_reference.error.empty() &&
                 std::ranges::none_of(in_reference.elsewhere, may_be_result);
  const Received received = Received::all_that_is_required(work);
  const Comparison comparison(*work.reference, received, questions);
  is_as_in_reference_ = made_reference_requests() && has_same_files(comparison) &&
                        has_same_observation(work) && has_same_output(comparison);
}

void EndState::find_sources() {
  for (const Product& product : work_.reference->products) {
    // What was there before may be so without any reply.
    if (work_.reference->file_of(product).is_as_before) continue;
    sources_.insert(product.sources.begin(), product.sources.end());
    is_in_files_ = is_in_files_ || product.lineage == Lineage::copy;
  }
  const ReplyValues values = values_of_call(work_.reference_runs, work_.number);
  const ReferenceOutput output(values, printed_by(work_.reference_runs, work_.number));
  const ReplyValues printed = output.steady_values();
  prints_numbers_ = output.has_numbers();
  for (const Chain* chain : work_.reference_runs[0]->chains_in_call[work_.number]) {
    const auto is_printed = [&](const auto& value) { return printed.contains(value.first); };
    if (!printed.empty() && std::ranges::any_of(values_in(chain->last()), is_printed))
      sources_.insert(chain->first().detail.identity.content);
  }
  for (const Operation& operation : work_.operations) {
    if (!operation.answered) continue;
    answered_.insert(operation.identity().content);
    if (sources_.contains(operation.identity().content))
      answered_sources_.insert(operation.identity().content);
  }
}

bool EndState::has_data_beside(const Operation& operation) const {
  const auto has_another = [&](const Reference::Digests& all) {
    return all.size() > all.count(operation.identity().content);
  };
  if (has_another(answered_sources_)) return true;
  if (!prints_numbers_ || !has_another(answered_)) return false;
  const auto& derived = work_.reference->derived_numbers;
  if (!derived) questions_.kinds.insert(Question::derived_numbers);
  return derived && !derived->empty();
}

bool EndState::has_same_output(const Comparison& comparison) const {
  const auto difference = comparison.of_output(work_, work_.call->printed.view());
  // A program that leaves its result in files uses its output to say how that went.
  return !difference || (is_in_files_ && difference->weight == Difference::Weight::unexplained);
}

bool EndState::has_same_files(const Comparison& comparison) const {
  const Run& run = work_.run.run;
  if (work_.reference->products.empty()) return true;
  // Nothing tells whose a file is among several calls.
  if (run.calls.size() > 1 || !run.left.error.empty()) return false;
  return std::ranges::all_of(comparison.of_files(run.left), [](const Difference& difference) {
    return difference.kind == Difference::Kind::unreadable;
  });
}

/// With its data in sight, a program may get that by other reads. A server's files show whether it got its
/// writes.
bool EndState::made_reference_requests() const {
  std::unordered_map<std::uint64_t, int> made;
  for (const Operation& operation : work_.operations) {
    const Exchange* in_reference = work_.in_reference(operation);
    const bool lacks_credentials =
        in_reference && in_reference->credentials != 0 && operation.last().credentials == 0;
    // In a loop of redirects, the next such read cannot be told from the following of one.
    const bool loops = !operation.answered && operation.last().follows &&
                       operation.last().status / 100 == 3 && !operation.last().may_change_server();
    made[operation.identity().content] += lacks_credentials && operation.answered ? 0
                                          : loops ? static_cast<int>(operation.chains.back()->attempts.size())
                                                  : 1;
  }
  return std::ranges::all_of(work_.reference_runs[0]->chains_in_call[work_.number], [&](const Chain* chain) {
    const Exchange& last = chain->last();
    const ReferenceCounts& counts = *work_.counts_of(last.detail.identity.content);
    if (counts.optional || counts.pace > Duration::zero() || last.status >= 400 ||
        made[last.detail.identity.content] >= counts.done)
      return true;
    if (last.may_change_server())
      return work_.server.is_complete() &&
             work_.reference->filed_by_server.contains(last.detail.identity.target);
    return is_all_seen_ && !sources_.empty() && !answered_.contains(last.detail.identity.content);
  });
}

}  // namespace brownout
