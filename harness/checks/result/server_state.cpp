#include "harness/checks/result/server_state.hpp"

#include "harness/checks/products/file_roles.hpp"
#include "harness/checks/result/comparison.hpp"
#include "harness/checks/result/observed_state.hpp"

namespace brownout {

namespace {

bool got_all_writes(const Run& run, const Run& in_reference) {
  std::unordered_map<std::uint64_t, int> lacking;
  for (const auto& [one, step] : {std::pair(&in_reference, 1), std::pair(&run, -1)}) {
    std::set<int> seen;
    for (const Exchange& write : one->exchanges) {
      if (write.was_applied() && seen.insert(write.request).second)
        lacking[write.detail.identity.content] += step;
    }
  }
  return std::ranges::all_of(lacking, [](const auto& entry) { return entry.second <= 0; });
}

}  // namespace

ServerState::ServerState(const Run& run, const Reference* reference) : reference_(reference) {
  if (!reference) return;
  const auto& [first, second] = reference->runs;
  observes_the_same_ = run.observed && first.observed && second.observed && !trimmed(*run.observed).empty() &&
                       !compare_state(*run.observed, {*first.observed, *second.observed});
  std::set<std::string> patterns;
  for (const Product& product : reference->products) {
    if (reference->file_of(product).is_of_server)
      patterns.insert(pattern_of(reference->file_of(product).path));
  }
  is_readable_ = !patterns.empty() && run.left.error.empty();
  if (!is_readable_) return;
  Questions unasked;
  Received all;
  all.totals_must_match = got_all_writes(run, first);
  for (const Difference& difference : Comparison(*reference, all, unasked).of_files(run.left)) {
    if (difference.product && !reference->file_of(*difference.product).is_of_server) continue;
    has_surplus_ = has_surplus_ || !difference.product;
    if (difference.kind == Difference::Kind::unreadable ||
        (difference.weight == Difference::Weight::unclear && observes_the_same_)) {
      is_readable_ = false;
      unreadable_ = difference.what;
    } else if (difference.kind == Difference::Kind::missing) {
      lacks_something_ = true;
    } else if (excess_.empty()) {
      excess_ = difference.what;
    }
  }
  look_at_files(run, patterns);
}

void ServerState::look_at_files(const Run& run, const std::set<std::string>& patterns) {
  const auto usual = patterns_in(reference_->runs[0].left);
  std::set<Duration> of_leftovers;
  for (const LeftFile& file : run.left.files) {
    if (!file.is_of_server || file.kind != FileKind::file || role_of(file.path) == FileRole::log) continue;
    const std::string pattern = pattern_of(file.path);
    if (patterns.contains(pattern)) first_writes_.insert(file.written_at.front());
    if (!usual.contains(pattern)) of_leftovers.insert(file.written_at.front());
  }
  has_leftovers_ = !of_leftovers.empty();
  Reference::Digests kept;
  for (const Product& product : reference_->products) {
    if (reference_->file_of(product).is_of_server)
      kept.insert(product.sources.begin(), product.sources.end());
  }
  for (const Exchange& write : run.exchanges) {
    if (write.failed && write.spans_one_of(of_leftovers) && !kept.contains(write.detail.identity.content))
      left_open_.insert(write.request);
  }
}

bool ServerState::vouches_for(const Exchange& write) const {
  return absorbed(write) && (observes_the_same_ || !lacks_something_ || left_open_.contains(write.request));
}

std::string_view ServerState::hides(const Exchange& write) const {
  const bool is_filed = reference_ && reference_->filed_by_server.contains(write.detail.identity.target);
  return is_filed && excess_.empty() ? std::string_view(unreadable_) : "";
}

bool ServerState::absorbed(const Exchange& repeat) const {
  // It opens a transaction or an upload. One that stays open is a leftover, although it has used up a number.
  if (left_open_.contains(repeat.request) && !has_surplus_) return true;
  if (repeat.detail.real_status == 0 || !excess_.empty()) return false;
  if (observes_the_same_) return true;
  // A server may also send mail, or keep things in memory, of which its files would show nothing.
  if (!is_readable_ || !reference_->filed_by_server.contains(repeat.detail.identity.target)) return false;
  // Where later work is missing, a file too many would take its place unseen.
  return !lacks_something_ || !repeat.spans_one_of(first_writes_);
}

}  // namespace brownout
