#include "core/identity/chains.hpp"

#include <algorithm>
#include <ranges>
#include <span>
#include <tuple>

#include "core/base/json_path.hpp"
#include "core/identity/chatter.hpp"
#include "core/model/http_rules.hpp"

namespace brownout {
namespace {

constexpr std::size_t most_remembered = 64;
constexpr int most_side_by_side = 16;

std::uint64_t in_call(const Exchange& exchange, std::uint64_t identity) {
  return Reference::in_call(exchange.call, identity);
}

void remember(std::vector<int>& recent, int number) {
  if (recent.size() == most_remembered) recent.erase(recent.begin());
  recent.push_back(number);
}

/// Whether `earlier` had not yet ended when `later` came. On the virtual clock the times alone cannot tell.
bool is_held(const Exchange& earlier, const Exchange& later) {
  return earlier.ending == Ending::open || earlier.detail.opened_by_its_end >= later.id;
}

bool holds_value(const boost::json::value& value, std::uint64_t wanted) {
  if (value.is_string()) return digest(value.get_string()) == wanted;
  return value.is_object() && std::ranges::any_of(value.get_object(), [&](const auto& field) {
           return holds_value(field.value(), wanted);
         });
}

bool hands_out_credential(const Exchange& source, const Exchange& user) {
  if (!source.detail.reply) return false;
  const auto reply = parse_json(*source.detail.reply).value_or(boost::json::value(*source.detail.reply));
  return std::ranges::any_of(user.detail.request.fields, [&](const Field& field) {
    return field.role == FieldRole::credential && holds_value(reply, field.value);
  });
}

}  // namespace

void Chains::link(Exchange& exchange) {
  note_turn_before(exchange);
  exchange.detail.identity = identify(exchange, reference_);
  exchange.payload_digest = exchange.detail.identity.content;
  const auto names = names_of(exchange, reference_);
  Alike& alike = by_content_[in_call(exchange, exchange.payload_digest)];
  const Link found = find_link(exchange, alike, names);
  const bool continues = found.relation == Relation::same || found.relation == Relation::cut;
  continues ? continue_chain(exchange, found) : start_chain(exchange, alike, found);
  // With a `ref`, the scenario has said what is one thing.
  if (!continues && !exchange.ref.empty()) {
    const auto named = chain_by_name_.find(in_call(exchange, names.front()));
    exchange.request = named == chain_by_name_.end() ? ++requests_ : last_of(named->second).request;
  }
  Chain& chain = chains_[exchange.chain - 1];
  chain.last = exchange.id;
  if (!exchange.lost_body) chain.whole = exchange.id;
  remember(chain.pending, exchange.id);
  alike.latest_start = exchange.start;
  for (const auto name : names) chain_by_name_[in_call(exchange, name)] = exchange.chain;
  latest_in_call_[exchange.call] = exchange.id;
}

void Chains::note_turn_before(Exchange& exchange) const {
  const auto latest = latest_in_call_.find(exchange.call);
  if (latest == latest_in_call_.end()) return;
  const Exchange& before = at(latest->second);
  const ModelTurn* turn = before.detail.turn.get();
  const bool was_idle = turn && (before.model_misbehaved() || (turn->repeats_call && before.fault.empty()));
  exchange.detail.after_turn = turn ? before.id : before.detail.after_turn;
  exchange.detail.idle_turns = before.detail.idle_turns + (was_idle ? 1 : 0);
}

Chains::Link Chains::find_link(Exchange& exchange, Alike& alike, const std::vector<std::uint64_t>& names) {
  if (const Link link = by_name(exchange, names); link.chain != 0) return link;
  // Where calls overlap on one port, an equal request may be another call's.
  if (run_.calls_mixed && exchange.call == 0) return {};
  if (const Link link = by_redirect(exchange); link.chain != 0) return link;
  if (const Link link = by_content(exchange, alike); link.chain != 0) return link;
  return exchange.ambiguous ? Link{} : by_likeness(exchange);
}

bool Chains::is_answered(int number, const Exchange& later) {
  Chain& chain = chains_[number - 1];
  std::erase_if(chain.pending, [&](int id) {
    if (is_held(at(id), later)) return false;
    chain.answered = chain.answered || !at(id).failed;
    return true;
  });
  return chain.answered;
}

bool Chains::could_retry(int chain, const Exchange& exchange) {
  if (is_answered(chain, exchange)) return false;
  const Exchange& last = last_of(chain);
  // If a client kept one key through its retries, a read with a new key is a new request.
  if (!exchange.may_write() && chains_[chain - 1].kept_key && exchange.key != last.key) return false;
  // A twin that is only slow by its route's latency is a parallel request, and no hedge.
  return !is_held(last, exchange) || !last.fault.empty();
}

Chains::Link Chains::by_name(const Exchange& exchange, const std::vector<std::uint64_t>& names) {
  for (const auto name : names) {
    const auto found = chain_by_name_.find(in_call(exchange, name));
    if (found == chain_by_name_.end() || is_answered(found->second, exchange)) continue;
    const Relation relation = relate(at(chains_[found->second - 1].whole), exchange, reference_);
    if (relation != Relation::different) return {found->second, relation};
  }
  return {};
}

Chains::Link Chains::by_redirect(const Exchange& exchange) {
  if (exchange.is_bytes()) return {};
  const auto latest = latest_in_call_.find(exchange.call);
  const int newest = latest == latest_in_call_.end() ? 0 : latest->second;
  for (int id = newest; id > std::max(newest - most_side_by_side, 0); --id) {
    const Exchange& before = at(id);
    if (before.detail.location != exchange.path || before.call != exchange.call) continue;
    const bool repeats = before.status == 307 || before.status == 308;
    // A route's own 303 is its answer.
    if (!repeats && !before.failed) continue;
    if (chains_[before.chain - 1].last != id ||
        (repeats ? before.method != exchange.method : is_write(exchange.method)))
      continue;
    // Two things may share a path. The one that was redirected keeps its content.
    const bool same_path = before.path == exchange.path && before.method == exchange.method;
    const Relation relation = same_path ? relate(before, exchange, reference_) : Relation::same;
    if (repeats && before.body_bytes > 0 && exchange.body_bytes == 0) return {before.chain, Relation::cut};
    if (relation == Relation::same || relation == Relation::cut) return {before.chain, relation};
  }
  return {};
}

bool Chains::is_next_of_several(const Exchange& exchange, const Alike& alike, bool has_rival) const {
  const ReferenceCounts* in_reference =
      reference_ ? reference_->counts_of(exchange.call, exchange.payload_digest) : nullptr;
  if (!in_reference) return false;
  // One that is made at intervals is made more often when the call takes longer.
  const bool on_time = in_reference->pace > Duration::zero() &&
                       (exchange.start - alike.latest_start) * 10 >= in_reference->pace * 9;
  return alike.started < in_reference->made || (on_time && (in_reference->optional || !has_rival));
}

Chains::Link Chains::by_content(Exchange& exchange, Alike& alike) {
  std::erase_if(alike.unanswered, [&](int chain) { return is_answered(chain, exchange); });
  // The one that is most entitled to another attempt, and of those the one that has waited longest.
  const auto rank = [&](int chain) {
    const Exchange& last = last_of(chain);
    return std::tuple(last.key != exchange.key, last.permanent, last.retry_at > exchange.start,
                      is_held(last, exchange), last.end);
  };
  int best = 0;
  int candidates = 0;
  for (const int chain : alike.unanswered) {
    if (!could_retry(chain, exchange) || (last_of(chain).ref != exchange.ref)) continue;
    ++candidates;
    if (best == 0 || rank(chain) < rank(best)) best = chain;
  }
  const bool is_next = is_next_of_several(exchange, alike, best != 0);
  if (best == 0) {
    exchange.detail.surplus =
        !is_next && reference_ && reference_->counts_of(exchange.call, exchange.payload_digest);
    return {};
  }
  if (is_next && reading_ == Reading::prefer_new_request) {
    for (const int chain : alike.unanswered) chains_[chain - 1].passed_over = true;
    exchange.ambiguous = true;
    return {};
  }
  exchange.ambiguous = reference_ && (candidates > 1 || chains_[best - 1].passed_over);
  return {best, relate(at(chains_[best - 1].whole), exchange, reference_)};
}

Chains::Link Chains::by_likeness(const Exchange& exchange) {
  auto& unanswered = unanswered_by_upstream_[in_call(exchange, digest(exchange.upstream))];
  std::erase_if(unanswered, [&](int chain) { return is_answered(chain, exchange); });
  Link best;
  for (const int chain : unanswered | std::views::reverse) {
    const Exchange& last = last_of(chain);
    if (is_held(last, exchange) || !could_retry(chain, exchange)) continue;
    const Relation relation = relate(at(chains_[chain - 1].whole), exchange, reference_);
    if (relation == Relation::same || relation == Relation::cut) return {chain, relation};
    if (relation != Relation::different && best.chain == 0) best = {chain, relation};
  }
  return best;
}

void Chains::start_chain(Exchange& exchange, Alike& alike, Link link) {
  chains_.push_back({.first = exchange.id, .whole = exchange.id});
  exchange.chain = static_cast<int>(chains_.size());
  if (alike.request == 0) alike.request = ++requests_;
  exchange.request = alike.request;
  ++alike.started;
  if (link.relation == Relation::corrected) exchange.replaces = link.chain;
  if (link.relation == Relation::unsure) exchange.detail.possible_retry_of = link.chain;
  remember(alike.unanswered, exchange.chain);
  remember(unanswered_by_upstream_[in_call(exchange, digest(exchange.upstream))], exchange.chain);
}

void Chains::continue_chain(Exchange& exchange, Link link) {
  Chain& chain = chains_[link.chain - 1];
  const Exchange& before = at(chain.last);
  const Exchange& first = at(chain.first);
  exchange.chain = link.chain;
  exchange.request = first.request;
  exchange.detail.identity = first.detail.identity;
  exchange.lost_body = link.relation == Relation::cut;
  exchange.overlapped = is_held(before, exchange);
  exchange.follows = before.status / 100 == 3 || before.model_misbehaved() || starts_afresh(before, exchange);
  exchange.corrected = !exchange.overlapped && before.permanent && was_corrected(before, exchange);
  exchange.detail.linked_by_guess =
      !reference_ && exchange.key.empty() && exchange.ref.empty() &&
      std::ranges::count(differing_fields(before, exchange), FieldRole::stamp, &Field::role) > 0;
  chain.kept_key = !exchange.key.empty() && before.key == exchange.key;
  chain.answered = false;
  if (exchange.follows) chain.pending.clear();
}

/// Whether the client did what the permanent error asked of it, even if the mock gave it the same values
/// again.
bool Chains::was_corrected(const Exchange& before, const Exchange& exchange) const {
  const auto differing = differing_fields(before, exchange);
  const auto changed = [&](FieldRole role) { return std::ranges::count(differing, role, &Field::role) > 0; };
  if (changed(FieldRole::condition) || changed(FieldRole::range)) return true;
  const bool unauthorized = before.status == 401 || before.status == 403;
  if (unauthorized && before.credentials != exchange.credentials) return true;
  const auto count = std::min(exchange.id - before.id - 1, most_side_by_side);
  return std::ranges::any_of(std::span(run_.exchanges).subspan(exchange.id - 1 - count, count),
                             [&](const Exchange& between) {
                               if (between.failed || between.call != exchange.call) return false;
                               return unauthorized ? hands_out_credential(between, exchange)
                                                   : before.status == 412 && !between.may_write();
                             });
}

void relink(Run& run, const Reference& reference) {
  drop_chatter(run, reference.chatter);
  Chains chains(run, &reference, Chains::Reading::prefer_new_request);
  for (Exchange& exchange : run.exchanges) {
    exchange.replaces = exchange.detail.possible_retry_of = 0;
    exchange.lost_body = exchange.overlapped = exchange.corrected = exchange.follows = exchange.ambiguous =
        false;
    exchange.detail.surplus = exchange.detail.linked_by_guess = false;
    chains.link(exchange);
  }
}

}  // namespace brownout
