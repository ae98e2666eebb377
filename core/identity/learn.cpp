#include "core/identity/learn.hpp"

#include <algorithm>

#include "core/identity/chains.hpp"
#include "core/identity/chatter.hpp"

namespace brownout {
namespace {

using CountsById = std::unordered_map<std::uint64_t, ReferenceCounts>;

/// Calls `visit(id, field)` for each field that could tell what a request is.
template <class Visit>
void each_field(const Exchange& exchange, Visit visit) {
  const std::uint64_t scope = identify(exchange, nullptr).scope;
  for (const Field& field : exchange.detail.request.fields) {
    if (field.role != FieldRole::credential && field.role != FieldRole::condition)
      visit(Reference::field_id(scope, field), field);
  }
}

struct FieldValues {
  std::uint64_t scope = 0;
  const Field* any = nullptr;
  std::array<Reference::Digests, 2> in_run;
};
using ValuesById = std::unordered_map<std::uint64_t, FieldValues>;

ValuesById values_in(const std::array<Run, 2>& runs) {
  ValuesById values;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    for (const auto& exchange : runs.at(run).exchanges) {
      const std::uint64_t scope = identify(exchange, nullptr).scope;
      each_field(exchange, [&](std::uint64_t id, const Field& field) {
        values.try_emplace(id, FieldValues{scope, &field}).first->second.in_run.at(run).insert(field.value);
      });
    }
  }
  return values;
}

/// Those in which each run has a field of the body that the other lacks.
Reference::Digests scopes_with_new_names(const ValuesById& values) {
  std::array<Reference::Digests, 2> lacking;
  for (const auto& [id, field] : values) {
    for (std::size_t run = 0; run < lacking.size(); ++run) {
      if (field.any->in_body && field.in_run.at(run).empty()) lacking.at(run).insert(field.scope);
    }
  }
  std::erase_if(lacking[0], [&](std::uint64_t scope) { return !lacking[1].contains(scope); });
  return lacking[0];
}

/// By the sets of their values, so that requests need not come in the same order.
void learn_varying_fields(const std::array<Run, 2>& runs, Reference& reference) {
  const ValuesById values = values_in(runs);
  auto& steady = reference.steady_among_new_names;
  for (const auto scope : scopes_with_new_names(values)) steady.try_emplace(scope);
  for (const auto& [id, field] : values) {
    const auto& [first, second] = field.in_run;
    if (first == second) {
      if (first.size() > 1) reference.distinguishing.insert(id);
      if (steady.contains(field.scope)) steady[field.scope].insert(id);
      continue;
    }
    reference.varying.insert(id);
    // A name that comes only once is data.
    if (!steady.contains(field.scope) || (!first.empty() && !second.empty()))
      reference.varying_names.insert(field.any->name);
  }
}

void learn_naming_fields(const Run& run, Reference& reference) {
  Reference::Digests contents;
  Reference::Digests values;
  Reference::Digests repeated;
  for (const auto& exchange : run.exchanges) {
    const auto content = Reference::in_call(exchange.call, identify(exchange, &reference).content);
    const bool has_twin = !contents.insert(content).second;
    each_field(exchange, [&](std::uint64_t id, const Field& field) {
      if (!reference.varying.contains(id) || field.role == FieldRole::stamp) return;
      if (has_twin) reference.naming.insert(id);
      if (!values.insert(mix(content + id, field.value)).second) repeated.insert(id);
    });
  }
  for (const auto id : repeated) reference.naming.erase(id);
}

CountsById counts_in(const Run& run, const std::unordered_set<std::string_view>& optional) {
  CountsById counts;
  std::unordered_map<std::uint64_t, Duration> latest_start;
  std::unordered_set<int> started;
  std::unordered_set<int> answered;
  for (const auto& exchange : run.exchanges) {
    const bool is_first = started.insert(exchange.chain).second;
    const bool is_done = !exchange.failed && answered.insert(exchange.chain).second;
    const Effect* effect =
        exchange.effect != 0 && !exchange.replayed ? &run.effects[exchange.effect - 1] : nullptr;
    for (const auto identity : {exchange.detail.identity.content, exchange.detail.identity.target}) {
      const auto id = Reference::in_call(exchange.call, identity);
      ReferenceCounts& figures = counts[id];
      figures.optional = optional.contains(exchange.route);
      figures.done += is_done ? 1 : 0;
      figures.committed += effect ? 1 : 0;
      figures.undone += effect && effect->undone_by != 0 ? 1 : 0;
      if (!is_first) continue;
      const Duration since = exchange.start - std::exchange(latest_start[id], exchange.start);
      if (++figures.made > 1) figures.pace = figures.made == 2 ? since : std::min(figures.pace, since);
    }
  }
  return counts;
}

ReferenceCounts least_accusing(const ReferenceCounts& first, const ReferenceCounts& second) {
  // A shorter time is the client's own work, and no interval.
  constexpr Duration least_pace = std::chrono::milliseconds{190};
  const Duration pace = std::min(first.pace, second.pace);
  return {.made = std::max(first.made, second.made),
          .done = std::min(first.done, second.done),
          .committed = std::max(first.committed, second.committed),
          .undone = std::max(first.undone, second.undone),
          .pace = pace < least_pace ? Duration::zero() : pace,
          .optional = first.optional || second.optional};
}

}  // namespace

Reference learn_reference(std::array<Run, 2> runs, const std::vector<RouteFacts>& routes) {
  Reference reference;
  for (const Run& run : runs) add_beats(reference.chatter, run.chatter);
  for (Run& run : runs) drop_chatter(run, reference.chatter);
  learn_varying_fields(runs, reference);
  learn_naming_fields(runs[0], reference);
  for (Run& run : runs) relink(run, reference);
  std::unordered_set<std::string_view> optional;
  for (const auto& route : routes) {
    if (route.optional) optional.insert(route.name);
  }
  CountsById counts = counts_in(runs[0], optional);
  CountsById again = counts_in(runs[1], optional);
  for (const auto& [id, figures] : again) counts.try_emplace(id);
  for (auto& [id, figures] : counts) figures = least_accusing(figures, again[id]);
  reference.counts = std::move(counts);
  for (const Run& run : runs) {
    for (const auto& exchange : run.exchanges) reference.targets.insert(exchange.detail.identity.target);
  }
  reference.runs = std::move(runs);
  return reference;
}

}  // namespace brownout
