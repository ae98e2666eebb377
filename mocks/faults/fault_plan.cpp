#include "mocks/faults/fault_plan.hpp"

#include <algorithm>
#include <set>

#include "core/model/reference.hpp"
#include "mocks/routing/parsed_request.hpp"
#include "mocks/websocket/frames.hpp"

namespace brownout {

FaultPlan::FaultPlan(const MockSpec& spec, std::span<const FaultRule> rules, std::uint64_t seed, Draws draws)
    : spec_(spec),
      rules_(rules),
      draws_(draws),
      by_route_(spec.routes.size()),
      by_upstream_(spec.upstreams.size()) {
  states_.reserve(rules.size());
  for (const auto& rule : rules) {
    // A stream of its own for each, so that adding a fault below leaves the decisions of the others alone.
    const auto own_seed = mix(seed, states_.size());
    states_.push_back(
        {.chance = Random(mix(own_seed, 0)), .memory = {Random(mix(own_seed, 1))}, .seed = own_seed});
    if (const Link link = rule.fault->link(); link.is_slow())
      states_.back().layer = link.up > 0 ? Layer::slow_upload : Layer::slow_download;
    layers_.at(static_cast<std::size_t>(states_.back().layer)) = true;
    if (rule.fault->on_call()) call_rules_.push_back(&rule);
    if (rule.fault->connect_fault() != ConnectFault::none) {
      connect_rules_.push_back(&rule);
      continue;
    }
    for (const auto route : rule.routes) by_route_[route].push_back(&rule);
    for (const auto upstream : rule.upstreams) by_upstream_[upstream].push_back(&rule);
  }
}

void FaultPlan::start(Duration now) {
  if (!connect_rules_.empty()) origin_ = now;
}

std::pair<Duration, Duration> FaultPlan::window_of(const FaultRule& rule) const {
  const Duration origin = origin_.value_or(forever);
  return {origin + rule.triggers.from.value_or(Duration::zero()),
          origin + rule.triggers.until.value_or(forever)};
}

void FaultPlan::reseed(State& state, const Exchange& exchange) const {
  std::uint64_t stream = mix(digest(exchange.route), exchange.call);
  if (draws_.by_request) {
    for (const Field& field : exchange.detail.request.fields) {
      const auto id = Reference::field_id(exchange.detail.identity.scope, field);
      const bool says_what = field.role == FieldRole::content || field.role == FieldRole::segment ||
                             field.role == FieldRole::action;
      if (says_what && !draws_.by_request->varying.contains(id)) stream += mix(id, field.value);
    }
  }
  const auto seed = mix(mix(state.seed, stream), state.drawn[stream]++);
  state.chance = Random(mix(seed, 0));
  state.memory.random = Random(mix(seed, 1));
}

/// To lose an answer that says nothing tests nothing, so such a fault waits for a poll that finds something.
/// No fault that picks its request by its place counts idle ones.
bool FaultPlan::is_its_turn(const FaultRule& rule, const FaultContext& context) {
  const bool counts_places = rule.is_aimed || !rule.triggers.chains.empty();
  const Symptom symptom = rule.fault->symptom();
  const bool loses_answer =
      rule.commit == Duration::zero() && symptom != Symptom::slow && symptom != Symptom::error_status;
  const bool waits = (context.poll == FaultContext::Poll::pop && loses_answer) ||
                     (context.poll == FaultContext::Poll::chatter && counts_places);
  return waits ? context.has_answer && loses_answer : !context.has_answer;
}

/// Bytes come in pieces, and each exchange counts once: at its first piece, or at the one that has the text.
bool FaultPlan::is_counted(const FaultRule& rule, const Exchange& exchange, const FaultContext& context) {
  // The turns of a conversation are numbered alike for every way in which a model misbehaves.
  const bool is_numbered = context.model && !rule.triggers.chains.empty();
  if (!is_its_turn(rule, context) || (!is_numbered && !rule.fault->can_strike(context))) return false;
  // A WebSocket has no body to rewrite.
  if (rule.fault->needs() == Needs::body && context.request &&
      asks_for_websocket(context.request->request().head))
    return false;
  if (rule.triggers.reused && *rule.triggers.reused != exchange.reused) return false;
  const std::string& text = rule.triggers.when_sent;
  if (text.empty()) return !context.continues;
  return context.sent.find(text) != std::string_view::npos &&
         state_of(rule).had_its_text.insert(exchange.id).second;
}

bool FaultPlan::counts_and_holds(const FaultRule& rule, const Exchange& exchange) {
  const Triggers& when = rule.triggers;
  State& state = state_of(rule);
  if (when.content && exchange.detail.identity.content != *when.content) return false;
  const auto n = when.count == Count::run    ? ++state.in_run
                 : when.count == Count::call ? ++state.counts[exchange.call]
                                             : ++state.counts[exchange.chain];
  const auto chain =
      when.chains.empty()
          ? 0
          : state.chain_numbers.emplace(exchange.chain, state.chain_numbers.size() + 1).first->second;
  if (draws_.by_call || draws_.by_request) reseed(state, exchange);
  const bool lucky = !when.probability || state.chance.fraction() < *when.probability;
  const auto [from, until] = window_of(rule);
  return lucky && (!when.first || n <= *when.first) &&
         (when.nth.empty() || std::ranges::count(when.nth, n) > 0) && (!when.every || n % *when.every == 0) &&
         (when.chains.empty() || std::ranges::count(when.chains, chain) > 0) && exchange.start >= from &&
         exchange.start < until && calls_begun_ >= when.from_call.value_or(0);
}

const FaultRule* FaultPlan::choose(std::size_t upstream, const RouteSpec* route, const Exchange& exchange,
                                   const FaultContext& context, Layer layer) {
  origin_ = std::min(origin_.value_or(forever), exchange.start);
  const FaultRule* chosen = nullptr;
  for (const auto* rule : route ? by_route_[route - spec_.routes.data()] : by_upstream_[upstream]) {
    if (state_of(*rule).layer != layer || !is_counted(*rule, exchange, context)) continue;
    const bool holds = counts_and_holds(*rule, exchange) || rule->fault->goes_on(context, memory_of(*rule));
    if (holds && !chosen && rule->fault->fires(context, memory_of(*rule))) chosen = rule;
  }
  if (chosen) mark_fired(*chosen);
  return chosen;
}

const FaultRule* FaultPlan::choose_for_call(const std::string& name, int call, Duration now) {
  if (!call_rules_.empty()) origin_ = origin_.value_or(now);
  const Exchange request{.call = call, .route = name, .start = now};
  const FaultRule* chosen = nullptr;
  for (const auto* rule : call_rules_) {
    const bool covers = rule->calls.empty() || std::ranges::count(rule->calls, name) > 0;
    if (covers && counts_and_holds(*rule, request) && !chosen) chosen = rule;
  }
  return chosen;
}

const FaultRule* FaultPlan::connect_rule(std::size_t upstream, Duration now) const {
  for (const auto* rule : connect_rules_) {
    const auto [from, until] = window_of(*rule);
    if (now >= from && now < until && std::ranges::count(rule->upstreams, upstream) > 0) return rule;
  }
  return nullptr;
}

std::optional<Duration> FaultPlan::next_connect_change(Duration now) const {
  Duration next = forever;
  for (const auto* rule : connect_rules_) {
    const auto [from, until] = window_of(*rule);
    if (until > now) next = std::min(next, from > now ? from : until);
  }
  return next < forever ? std::optional(next) : std::nullopt;
}

std::vector<FaultWindow> FaultPlan::windows(Duration end) const {
  std::vector<FaultWindow> found;
  for (const auto& rule : rules_) {
    const bool on_connect = rule.fault->connect_fault() != ConnectFault::none;
    const auto [from, until] = window_of(rule);
    if (from > end || (!on_connect && !rule.triggers.from && !rule.triggers.until)) continue;
    std::set<std::size_t> upstreams(rule.upstreams.begin(), rule.upstreams.end());
    for (const auto route : rule.routes) upstreams.insert(spec_.routes[route].upstream);
    for (const auto upstream : upstreams) {
      found.push_back({spec_.upstreams[upstream].name, rule.kind, from, std::min(until, end), on_connect,
                       rule.fault->symptom()});
    }
  }
  return found;
}

std::vector<bool> FaultPlan::fired(const std::vector<Call>& calls, Duration end) const {
  std::vector<bool> all;
  for (const auto& rule : rules_) {
    const auto window = window_of(rule);
    const auto overlaps = [&](const Call& call) {
      return call.start < window.second && call.end >= window.first;
    };
    const bool unseen = rule.fault->connect_fault() == ConnectFault::refuse ||
                        rule.fault->connect_fault() == ConnectFault::blackhole;
    const bool met = calls.empty() ? window.first <= end : std::ranges::any_of(calls, overlaps);
    all.push_back(unseen ? met : states_[all.size()].fired);
  }
  return all;
}

}  // namespace brownout
