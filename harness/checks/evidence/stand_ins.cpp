#include "harness/checks/evidence/stand_ins.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "harness/checks/result/reference_output.hpp"

namespace brownout {
namespace {

using ByRoute = std::map<std::string, std::vector<Operation*>>;

bool is_done(const Operation* operation) {
  return operation->fate == Fate::done || operation->fate == Fate::unread || operation->answered;
}

/// What it is about, whichever route it goes to.
std::uint64_t subject_of(const Operation& operation) {
  if (!operation.request->ref.empty()) return digest(operation.request->ref);
  std::uint64_t sum = digest(operation.request->path);
  for (const Field& field : operation.request->detail.request.fields) {
    if (field.role == FieldRole::content) sum += mix(digest(field.name), field.value);
  }
  return sum;
}

/// A fallback that is about the same thing as one of the primaries stands in for that one alone.
void link_fallbacks(const std::vector<Operation*>& primaries, const std::vector<Operation*>& fallbacks) {
  std::unordered_set<std::uint64_t> subjects;
  for (const Operation* primary : primaries) subjects.insert(subject_of(*primary));
  std::unordered_map<std::uint64_t, const Operation*> particular;
  const Operation* general = nullptr;
  for (Operation* fallback : fallbacks) {
    fallback->is_stand_in = true;
    const auto subject = subject_of(*fallback);
    const Operation*& chosen = subjects.contains(subject) ? particular[subject] : general;
    if (!chosen || chosen->effects.empty() || chosen->effects.back()->undone_by != 0) chosen = fallback;
  }
  const bool any_failed = !std::ranges::all_of(primaries, &Operation::answered);
  for (Operation* primary : primaries) {
    const auto own = particular.find(subject_of(*primary));
    const Operation* stand_in = own == particular.end() ? general : own->second;
    // Where one failed, the fallback is for that one, and not for another that was confirmed apart from it.
    const bool apart = stand_in && primary->answered &&
                       (primary->chains.back()->end() <= stand_in->request->start ||
                        primary->request->id > stand_in->last().id);
    if (!stand_in || (apart && any_failed && (own == particular.end() || primary->request->ref.empty())))
      continue;
    primary->stand_in = stand_in;
    if (primary->fate == Fate::missing) primary->fate = Fate::stood_in;
  }
}

/// A fallback that failed is made up for by any other way to the same end.
void excuse_failed_fallbacks(const ByRoute& by_route, const Routes& routes) {
  const auto worked = [&](const std::string& route) {
    return by_route.contains(route) && std::ranges::any_of(by_route.at(route), is_done);
  };
  const auto was_served = [&](const std::string& primary) {
    return worked(primary) || std::ranges::any_of(routes.fallbacks_of(primary), worked);
  };
  for (const auto& [route, operations] : by_route) {
    if (std::ranges::none_of(routes[route].fallback_for, was_served)) continue;
    for (Operation* operation : operations) {
      if (operation->fate == Fate::missing) operation->fate = Fate::needless;
    }
  }
}

/// While a breaker is open, the route that a fallback stands in for is not even asked.
void mark_fallbacks_that_went_first(const CallWork& work, const ByRoute& by_route, const Routes& routes) {
  const auto was_asked = [&](const std::string& primary) { return by_route.contains(primary); };
  for (const auto& [route, operations] : by_route) {
    const auto& primaries = routes[route].fallback_for;
    if (primaries.empty() || std::ranges::any_of(primaries, was_asked)) continue;
    for (Operation* operation : operations)
      operation->is_stand_in =
          operation->is_stand_in || (is_done(operation) && !work.counts_of(operation->identity().target));
  }
}

void mark_possible_retries(CallWork& work) {
  std::unordered_map<int, const Operation*> done_later;
  for (Operation& operation : work.operations | std::views::reverse) {
    const auto later = done_later.find(operation.request->chain);
    if (operation.fate == Fate::missing && later != done_later.end()) {
      operation.fate = Fate::unsure;
      operation.stand_in = later->second;
    }
    if (operation.fate != Fate::missing) done_later[operation.request->detail.possible_retry_of] = &operation;
  }
}

class UndeclaredStandIns {
 public:
  explicit UndeclaredStandIns(const CallWork& work)
      : usual_(work.reference_runs, work.number),
        printed_(usual_.read(work.call->printed.text.value_or(""))),
        result_as_in_reference_(!usual_.missing_value(printed_, {}) &&
                                !usual_.lacks_a_line_of_data(printed_)),
        text_(work.call->printed.text.value_or("")) {
    for (const Chain* chain : work.reference_runs[0]->chains_in_call[work.number])
      reference_replies_[chain->first().detail.identity.content] = &chain->last();
  }

  Fate fate_of(const Operation& failed, const Operation& other) const {
    const auto in_reference = reference_replies_.find(failed.identity().content);
    if (in_reference == reference_replies_.end()) return Fate::missing;
    const bool writes = in_reference->second->effect != 0;
    if (writes != !other.effects.empty()) return Fate::missing;
    const bool is_mirror =
        failed.request->method == other.request->method && subject_of(failed) == subject_of(other);
    if (writes) return is_mirror ? Fate::stood_in : Fate::missing;
    const ReplyValues wanted = values_in(*in_reference->second);
    const ReplyValues given = values_in(other.last());
    const auto is_given = [&](const auto& value) { return given.contains(value.first); };
    const auto is_shown = [&](const auto& value) { return text_.find(value.second) != std::string::npos; };
    const bool shows_it =
        std::ranges::any_of(wanted, [&](const auto& value) { return is_given(value) && is_shown(value); });
    if (result_as_in_reference_ && (shows_it || (is_mirror && std::ranges::all_of(wanted, is_given))))
      return Fate::stood_in;
    return is_mirror || std::ranges::any_of(given, is_shown) ? Fate::unsure : Fate::missing;
  }

 private:
  ReferenceOutput usual_;
  OutputLines printed_;
  bool result_as_in_reference_;
  std::string text_;
  std::unordered_map<std::uint64_t, const Exchange*> reference_replies_;
};

}  // namespace

void link_declared_stand_ins(CallWork& work, const Routes& routes) {
  const auto is_fallback = [&](const Operation& operation) {
    return !routes[operation.request->route].fallback_for.empty();
  };
  if (std::ranges::none_of(work.operations, is_fallback)) return;
  ByRoute by_route;
  for (Operation& operation : work.operations) by_route[operation.request->route].push_back(&operation);
  for (const auto& [route, primaries] : by_route) {
    std::vector<Operation*> fallbacks;
    for (const auto& name : routes.fallbacks_of(route)) {
      const auto found = by_route.find(name);
      if (found != by_route.end())
        std::ranges::copy_if(found->second, std::back_inserter(fallbacks), is_done);
    }
    if (!fallbacks.empty()) link_fallbacks(primaries, fallbacks);
  }
  excuse_failed_fallbacks(by_route, routes);
  mark_fallbacks_that_went_first(work, by_route, routes);
}

void link_undeclared_stand_ins(CallWork& work) {
  if (!work.reference) return mark_possible_retries(work);
  if (!work.is_comparable()) return;
  std::vector<Operation*> unusual;
  for (Operation& operation : work.operations) {
    if (operation.answered && !operation.is_stand_in && !work.counts_of(operation.identity().target))
      unusual.push_back(&operation);
  }
  if (unusual.empty()) return;
  const UndeclaredStandIns judge(work);
  // Each is tried against a bounded number, which keeps a long call linear.
  constexpr std::size_t most_tried = 16;
  std::size_t next = 0;
  for (Operation& failed : work.operations) {
    if (failed.fate != Fate::missing) continue;
    while (next < unusual.size() &&
           (unusual[next]->is_stand_in ||
            (!failed.met_only_refusals() && unusual[next]->last().id < failed.request->id)))
      ++next;
    for (Operation* other : std::span(unusual).subspan(next, std::min(most_tried, unusual.size() - next))) {
      const Fate fate = other->is_stand_in ? Fate::missing : judge.fate_of(failed, *other);
      if (fate == Fate::missing) continue;
      failed.fate = fate;
      failed.stand_in = other;
      other->is_stand_in = fate == Fate::stood_in;
      if (other->is_stand_in) break;
    }
  }
}

}  // namespace brownout
