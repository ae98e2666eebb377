#include "harness/checks/evidence/stand_ins.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "harness/checks/evidence/agent_requests.hpp"
#include "harness/checks/result/reference_output.hpp"

namespace brownout {
namespace {

using ByRoute = std::map<std::string, std::vector<Operation*>>;

/// Whether a broken body is of use to the program is for the fallback's own excuses to say.
bool is_done(const Operation* operation) {
  return operation->done.least > 0 || operation->answered || operation->got_tolerable_reply() ||
         (operation->has_only_broken_body() && operation->last().symptom == Symptom::bad_syntax);
}

bool lacks_stand_in(const Operation& operation, const Routes& routes) {
  const RouteFacts& route = routes[operation.request->route];
  return operation.never_got_through() && !operation.got_tolerable_reply() && !operation.stand_in &&
         !operation.request->is_bytes() && !route.optional && route.undoes.empty();
}

const ModelTurn* turn_that_asked(const CallWork& work, const Operation& operation) {
  return operation.met_only_refusals() ? nullptr : work.run.turn_that_asked(*operation.request);
}

/// The mock's model calls every tool, so a fallback that a real one would call only after an error is in the
/// reference too. Either of the two reads is enough.
void link_fallback_tools(CallWork& work, const Routes& routes) {
  constexpr std::ptrdiff_t most_apart = 16;
  auto& all = work.operations;
  for (auto failed = all.begin(); failed != all.end(); ++failed) {
    const ModelTurn* own = turn_that_asked(work, *failed);
    if (!own || !lacks_stand_in(*failed, routes) || failed->request->may_change_server()) continue;
    const auto last = failed + std::min(most_apart, all.end() - failed);
    for (auto other = failed - std::min(most_apart, failed - all.begin()); other != last; ++other) {
      const ModelTurn* its = turn_that_asked(work, *other);
      if (its && its->tool != own->tool && other->answered && !other->request->may_change_server() &&
          (other < failed ? own : its)->calls_fallback)
        failed->stand_in = &*other;
    }
  }
}

/// What it is about, whichever route it goes to.
std::uint64_t subject_of(const Operation& operation) {
  const Exchange& request = *operation.request;
  return request.ref.empty() ? digest(request.path) + content_of(request) : digest(request.ref);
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

void link_possible_retries(CallWork& work, const Routes& routes) {
  std::unordered_map<int, const Operation*> done_later;
  for (Operation& operation : work.operations | std::views::reverse) {
    const auto later = done_later.find(operation.request->chain);
    if (lacks_stand_in(operation, routes) && later != done_later.end()) {
      operation.stand_in = later->second;
      operation.stand_in_is_unsure = true;
    }
    if (!lacks_stand_in(operation, routes))
      done_later[operation.request->detail.possible_retry_of] = &operation;
  }
}

/// "list.gz" for "list.xz" or "list".
bool is_other_format_of(const Exchange& other, const Exchange& failed) {
  const auto stem = [](std::string_view path) {
    const auto dot = path.find_last_of("./");
    return dot != std::string_view::npos && path[dot] == '.' ? path.substr(0, dot) : path;
  };
  return other.upstream == failed.upstream && other.method == failed.method && other.status / 100 == 2 &&
         other.path != failed.path && stem(other.path) == stem(failed.path);
}

class UndeclaredStandIns {
 public:
  enum class Likelihood { none, possible, sure };

  explicit UndeclaredStandIns(const CallWork& work) : work_(work), text_(work.call->printed.view()) {
    const ReplyValues values = values_of_call(work.reference_runs, work.number);
    const ReferenceOutput expected(values, printed_by(work.reference_runs, work.number));
    const OutputLines printed = expected.read(text_);
    prints_as_in_reference_ = !expected.missing_value(printed, {}) && !expected.lacks_a_line_of_data(printed);
  }

  Likelihood of(const Operation& failed, const Operation& other) const {
    using enum Likelihood;
    const Exchange& request = *failed.request;
    const Exchange& instead = other.last();
    if (request.detail.request.asks_model || instead.detail.request.asks_model)
      return of_models(request, instead);
    if (const auto of_tool = turn_that_asked(work_, failed) ? of_tools(request, instead) : none;
        of_tool != none)
      return of_tool;
    const Exchange* in_reference = work_.in_reference(failed);
    const bool writes = in_reference && in_reference->effect != 0;
    if (!in_reference || writes != !other.effects.empty()) return none;
    const bool is_mirror =
        failed.request->method == other.request->method && subject_of(failed) == subject_of(other);
    if (writes) return is_mirror ? sure : none;
    if (prints_as_in_reference_ && is_other_format_of(other.last(), *failed.request) &&
        work_.reference->saves_replies())
      return sure;
    const ReplyValues wanted = values_in(*in_reference);
    const ReplyValues given = values_in(other.last());
    const auto is_given = [&](const auto& value) { return given.contains(value.first); };
    const auto is_shown = [&](const auto& value) { return text_.find(value.second) != std::string::npos; };
    const bool shows_it =
        std::ranges::any_of(wanted, [&](const auto& value) { return is_given(value) && is_shown(value); });
    if (prints_as_in_reference_ && (shows_it || (is_mirror && std::ranges::all_of(wanted, is_given))))
      return sure;
    return is_mirror || std::ranges::any_of(given, is_shown) ? possible : none;
  }

 private:
  /// Two providers never answer alike, so it is enough that the other was asked for the same sort of thing.
  static Likelihood of_models(const Exchange& failed, const Exchange& other) {
    const auto calls_tool = [](const Exchange& one) {
      return one.detail.turn && !one.detail.turn->tool.empty();
    };
    const bool lacks_tools =
        calls_tool(failed) && !failed.model_misbehaved() && other.detail.turn && !calls_tool(other);
    const bool is_same_sort = failed.detail.request.asks_model && other.detail.request.asks_model &&
                              asks_for_words(failed) == asks_for_words(other);
    return is_same_sort && other.has_good_status() && !lacks_tools ? Likelihood::sure : Likelihood::none;
  }

  /// What a tool gets goes to the model, and not to the output. The same data under another name may be only
  /// a report of the failure.
  static Likelihood of_tools(const Exchange& failed, const Exchange& other) {
    using enum Likelihood;
    if (!other.has_good_status() || failed.may_change_server() != other.may_change_server()) return none;
    if (!failed.may_change_server()) return values_in(other).empty() ? none : sure;
    if (content_of(failed) == 0 || content_of(failed) != content_of(other)) return none;
    return errand_of(failed) == errand_of(other) ? sure : possible;
  }

  const CallWork& work_;
  std::string_view text_;
  bool prints_as_in_reference_;
};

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
  mark_fallbacks_that_went_first(work, by_route, routes);
}

/// Those to a place that the reference does not ask, and the new prompts to a model that it asks less often.
std::vector<Operation*> unusual_operations(CallWork& work) {
  std::unordered_map<std::uint64_t, int> answered;
  for (const Operation& operation : work.operations)
    answered[operation.identity().target] += operation.answered ? 1 : 0;
  std::vector<Operation*> unusual;
  for (Operation& operation : work.operations) {
    if (!operation.answered || operation.is_stand_in) continue;
    const ReferenceCounts* usual = work.counts_of(operation.identity().target);
    const bool is_new_prompt =
        operation.request->detail.request.asks_model && !work.counts_of(operation.identity().content);
    if (!usual || (is_new_prompt && answered[operation.identity().target]-- > usual->made))
      unusual.push_back(&operation);
  }
  return unusual;
}

void link_undeclared_stand_ins(CallWork& work, const Routes& routes) {
  using Likelihood = UndeclaredStandIns::Likelihood;
  const std::vector<Operation*> unusual = unusual_operations(work);
  if (unusual.empty()) return;
  const UndeclaredStandIns stand_ins(work);
  // Each is tried against a bounded number, which keeps a long call linear.
  constexpr std::size_t most_tried = 16;
  std::size_t next = 0;
  for (Operation& failed : work.operations) {
    if (!lacks_stand_in(failed, routes)) continue;
    while (next < unusual.size() &&
           (unusual[next]->is_stand_in ||
            (!failed.met_only_refusals() && unusual[next]->last().id < failed.request->id)))
      ++next;
    for (Operation* other : std::span(unusual).subspan(next, std::min(most_tried, unusual.size() - next))) {
      const Likelihood likelihood = other->is_stand_in ? Likelihood::none : stand_ins.of(failed, *other);
      if (likelihood == Likelihood::none) continue;
      failed.stand_in = other;
      failed.stand_in_is_unsure = likelihood == Likelihood::possible;
      other->is_stand_in = likelihood == Likelihood::sure;
      if (other->is_stand_in) break;
    }
  }
}

}  // namespace

void link_stand_ins(CallWork& work, const Routes& routes) {
  link_declared_stand_ins(work, routes);
  const auto lacks_one = [&](const Operation& operation) { return lacks_stand_in(operation, routes); };
  if (!work.ended_in(Outcome::success) || std::ranges::none_of(work.operations, lacks_one)) return;
  if (!work.reference) link_possible_retries(work, routes);
  if (work.is_comparable()) link_undeclared_stand_ins(work, routes);
  link_fallback_tools(work, routes);
}

}  // namespace brownout
