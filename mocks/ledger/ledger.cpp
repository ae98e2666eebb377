#include "mocks/ledger/ledger.hpp"

#include <algorithm>
#include <ranges>
#include <tuple>

#include <boost/json/serialize.hpp>

#include "core/base/json_path.hpp"
#include "mocks/apis/api.hpp"
#include "mocks/resources/item_path.hpp"

namespace brownout {
namespace {

bool honours_keys(const RouteSpec& route) {
  return route.idempotency == Idempotency::key || route.idempotency == Idempotency::stripe;
}

std::uint64_t key_name(const RouteSpec& route, const Exchange& exchange) {
  return mix(route.upstream, digest(exchange.key));
}

Reply marked_as_replay(Reply reply, const RouteSpec& route) {
  if (route.idempotency == Idempotency::stripe) set_header(reply.headers, "Idempotent-Replayed", "true");
  return reply;
}

std::string id_in(const Reply& reply) {
  const auto body = parse_json(reply.body);
  const auto* id = body ? find_field(*body, "id") : nullptr;
  return id ? as_text(*id) : "";
}

/// A PUT names its thing in its path, and an undo uses that name.
std::string name_in_path(const ParsedRequest& parsed) {
  const auto parameters = parsed.route()->pattern.parameters();
  if (!parameters.empty()) return parsed.field("path." + parameters.back()).value_or("");
  return parsed.segments().empty() ? "" : parsed.segments().back();
}

std::string place_written_by(const ParsedRequest& parsed, const Exchange& exchange) {
  const auto& objects = parsed.meaning().objects;
  return exchange.method + (objects.empty() ? percent_decoded(exchange.path) : objects.front());
}

/// A fault gives these in the place of the endpoint. The others come from before it: from the checks of
/// credentials, parameters, rates and keys, or from a gateway.
bool is_result_of_endpoint(const Exchange& exchange, int status) {
  const bool is_routes_own = exchange.fault.empty() || exchange.symptom == Symptom::slow;
  return status == 402 || status == 500 || (is_routes_own && (status == 404 || status == 424));
}

/// An effect as a list shows it: what was asked for, what was answered, and the names that it goes by.
std::string as_listed(const ParsedRequest& parsed, const Exchange& exchange, const Reply& reply,
                      const std::string& id) {
  boost::json::object item;
  for (const auto& [name, value] : parsed.form_fields()) item[name] = value;
  if (parsed.json() && parsed.json()->is_object()) item = parsed.json()->get_object();
  item["id"] = id;
  if (const auto answered = parse_json(reply.body); answered && answered->is_object()) {
    for (const auto& field : answered->get_object()) item[field.key()] = field.value();
  }
  if (!exchange.ref.empty()) item.emplace("ref", exchange.ref);
  if (!exchange.key.empty()) item.emplace("key", exchange.key);
  return as_json(item);
}

}  // namespace

Ledger::Ledger(const MockSpec& spec, Recorder& recorder, Clock& clock)
    : spec_(spec),
      recorder_(recorder),
      clock_(clock),
      named_(spec.routes.size()),
      listed_(spec.routes.size()) {
  for (const auto& route : spec.routes) {
    if (route.undoes) named_[*route.undoes] = true;
    if (route.ends) named_[*route.ends] = true;
    if (route.lists) listed_[*route.lists] = true;
    if (route.finds) named_[*route.finds] = listed_[*route.finds] = true;
  }
}

std::uint64_t Ledger::name_of(std::size_t route, By by, std::string_view name) {
  return mix(mix(route, static_cast<std::uint64_t>(by)), digest(name));
}

int Ledger::latest(const ParsedRequest& parsed, By by, std::string_view name) const {
  const auto found = by_name_.find(name_of(index_of(parsed), by, name));
  return name.empty() || found == by_name_.end() ? 0 : found->second.back();
}

const Ledger::Keyed* Ledger::keyed(const ParsedRequest& parsed, const Exchange& exchange) const {
  if (exchange.key.empty() || !honours_keys(*parsed.route())) return nullptr;
  const auto found = by_key_.find(key_name(*parsed.route(), exchange));
  return found == by_key_.end() ? nullptr : &found->second;
}

int Ledger::target_of(const ParsedRequest& parsed, int call) const {
  const auto undone = parsed.route()->undoes;
  return undone ? named(target_name(parsed, *undone), *undone, call) : 0;
}

/// The items of a resource go by their paths, since two collections may use the same name.
std::string Ledger::target_name(const ParsedRequest& parsed, std::size_t route) const {
  const std::string& target = parsed.route()->target;
  return spec_.routes[route].resource && target.starts_with("{{path.") ? item_named_by(parsed).whole()
                                                                       : parsed.name_from(target);
}

int Ledger::named(std::string_view name, std::size_t route, int call) const {
  constexpr std::size_t most_searched = 256;
  const auto found = by_name_.find(name_of(route, By::any_name, name));
  if (found == by_name_.end()) return 0;
  // A name can be shared, as when a route's reply has a fixed id. A call then means its own effect.
  const auto fit = [&](int number) {
    return std::tuple(recorder_.at(effect(number).exchange).call == call, effect(number).undone_by == 0,
                      number);
  };
  return std::ranges::max(found->second | std::views::reverse | std::views::take(most_searched), {}, fit);
}

Ledger::Decision Ledger::decide(const ParsedRequest& parsed, const Exchange& exchange) const {
  const RouteSpec& route = *parsed.route();
  if (route.lists) return {list(route, exchange)};
  if (route.finds) return find(parsed, exchange);
  // A resource also has items from before the run.
  if (route.undoes && !route.tombstones &&
      (exchange.undoes == 0 ? !spec_.routes[*route.undoes].resource : !entries_[exchange.undoes - 1].landed))
    return refusal(parsed, 404, "Nothing of that name was committed");
  const Keyed* earlier = keyed(parsed, exchange);
  return route.commits(exchange) || (earlier && earlier->error) ? decide_on_write(parsed, exchange)
                                                                : Decision{};
}

Ledger::Decision Ledger::find(const ParsedRequest& parsed, const Exchange& exchange) const {
  const RouteSpec& route = *parsed.route();
  const int number = named(target_name(parsed, *route.finds), *route.finds, exchange.call);
  if (number == 0 || !entries_[number - 1].landed || effect(number).undone_by != 0)
    return refusal(parsed, 404, "Nothing of that name is there");
  return {.reply = json_reply(route.replies.front().reply.status, entries_[number - 1].listed),
          .shown = number};
}

Ledger::Decision Ledger::decide_on_write(const ParsedRequest& parsed, const Exchange& exchange) const {
  constexpr std::size_t longest_stripe_key = 255;
  const RouteSpec& route = *parsed.route();
  if (route.idempotency == Idempotency::stripe && exchange.key.size() > longest_stripe_key) {
    return refusal(parsed, 400, "An idempotency key has at most 255 characters");
  }
  if (const Keyed* earlier = keyed(parsed, exchange)) {
    if (earlier->payload != exchange.payload_digest) {
      return refusal(parsed, 422, "This idempotency key was used for another request");
    }
    return earlier->error ? Decision{.reply = marked_as_replay(*earlier->error, route), .fails = true}
                          : replay(earlier->effect, parsed);
  }
  if (const int same = route.idempotency == Idempotency::ref ? latest(parsed, By::ref, exchange.ref) : 0) {
    return replay(same, parsed);
  }
  const int same_path = latest(parsed, By::path, place_written_by(parsed, exchange));
  return {.effect = same_path != 0 && effect(same_path).undone_by == 0 ? same_path : 0};
}

Ledger::Decision Ledger::refusal(const ParsedRequest& parsed, int status, std::string_view message) const {
  const RouteSpec& route = *parsed.route();
  // A tool's error is wrapped later, like its result.
  const Api* api = route.tool ? nullptr : dialect_of(parsed);
  if (api != &stripe_api() || status == 404 || status == 409)
    return {usual_error(api, status, message, parsed)};
  const boost::json::object error{{"type", "idempotency_error"}, {"message", message}};
  return {json_reply(400, serialize(boost::json::object{{"error", error}}))};
}

Ledger::Decision Ledger::replay(int number, const ParsedRequest& parsed) const {
  const RouteSpec& route = *parsed.route();
  const Entry& entry = entries_[number - 1];
  if (!entry.landed) return refusal(parsed, 409, "The first request is still being processed");
  return {marked_as_replay(entry.reply, route), number};
}

Reply Ledger::list(const RouteSpec& route, const Exchange& exchange) const {
  std::string items;
  const auto all = by_route_.find(*route.lists);
  for (const int number : all == by_route_.end() ? std::span<const int>{} : std::span(all->second)) {
    const bool wanted = exchange.ref.empty() || recorder_.at(effect(number).exchange).ref == exchange.ref;
    if (!wanted || !entries_[number - 1].landed || effect(number).undone_by != 0) continue;
    items.append(items.empty() ? "" : ",").append(entries_[number - 1].listed);
  }
  return json_reply(route.replies.front().reply.status, "[" + items + "]");
}

void Ledger::commit(const ParsedRequest& parsed, Exchange& exchange, const Reply& reply, std::string id,
                    Duration after, std::span<const std::string> paths) {
  if (exchange.id == 0 || reply.status >= 400) return;
  const RouteSpec& route = *parsed.route();
  if (route.undoes) undo(parsed, exchange, after);
  if (route.ends) {
    for (const auto& name :
         route.target.empty() ? parsed.meaning().objects : std::vector{parsed.name_from(route.target)}) {
      if (const int ended = named(name, *route.ends, exchange.call)) end(ended, exchange, after);
    }
  }
  if (route.commits(exchange) && exchange.effect == 0)
    add_effect(parsed, exchange, reply, std::move(id), after, paths);
}

void Ledger::commit_items(const ParsedRequest& parsed, Exchange& exchange, const Reply& reply,
                          const std::vector<BatchItem>& items, const std::string& id, Duration after) {
  if (exchange.id == 0) return;
  for (std::size_t place = 0; place < items.size(); ++place) {
    const BatchItem& item = items[place];
    const int known = item.is_idempotent ? latest(parsed, By::item, item.name) : 0;
    exchange.detail.items.at(place).was_taken = !item.fails;
    if (item.fails || item.is_refused || (known != 0 && effect(known).undone_by == 0)) continue;
    // A key replays the whole reply, which one of the entries keeps.
    const int first = exchange.effect;
    add_effect(parsed, exchange, first == 0 ? reply : Reply{}, id_of_item(id, place), after);
    effect(exchange.effect).item = item.name;
    by_name_[name_of(index_of(parsed), By::item, item.name)].push_back(exchange.effect);
    if (named_[index_of(parsed)])
      by_name_[name_of(index_of(parsed), By::any_name, item.name)].push_back(exchange.effect);
    if (first != 0) exchange.effect = first;
  }
}

void Ledger::commit_as_observed(const ParsedRequest& parsed, Exchange& exchange, const Reply& reply,
                                std::string id, Duration accepted_at) {
  if (reply.status >= 400) return;
  if (parsed.route()->commits(exchange)) {
    const std::string real_id = id_in(reply);
    const int presumed = decide_on_write(parsed, exchange).effect;
    // The ids of the real replies tell whether the server took it for a repeat.
    const bool refuted = presumed != 0 && id_in(entries_[presumed - 1].reply) != real_id;
    exchange.effect = refuted ? 0 : presumed;
    exchange.replayed = exchange.effect != 0;
    if (!real_id.empty()) id = real_id;
  }
  commit(parsed, exchange, reply, std::move(id), Duration::zero());
  if (exchange.effect != 0 && !exchange.replayed) effect(exchange.effect).commit = accepted_at;
}

void Ledger::keep_error(const ParsedRequest& parsed, const Exchange& exchange, Reply& reply) {
  const RouteSpec& route = *parsed.route();
  if (route.idempotency != Idempotency::stripe || !is_result_of_endpoint(exchange, reply.status) ||
      exchange.key.empty())
    return;
  if (exchange.id == 0 || exchange.replayed || !is_cumulative(exchange.method)) return;
  Keyed& entry = by_key_.try_emplace(key_name(route, exchange), Keyed{exchange.payload_digest}).first->second;
  if (entry.effect != exchange.effect || entry.payload != exchange.payload_digest) return;
  add_header(reply.headers, "Stripe-Should-Retry", "false");
  entry.error = reply;
}

void Ledger::add_effect(const ParsedRequest& parsed, Exchange& exchange, const Reply& reply, std::string id,
                        Duration after, std::span<const std::string> paths) {
  const RouteSpec& route = *parsed.route();
  const auto index = index_of(parsed);
  const bool is_first = exchange.effect == 0;
  const int number = exchange.effect = static_cast<int>(entries_.size()) + 1;
  const bool keyed = honours_keys(route) && !exchange.key.empty();
  const bool by_ref = route.idempotency == Idempotency::ref && !exchange.ref.empty();
  const bool by_path = (exchange.method == "PUT" || exchange.method == "DELETE") && !route.batch;
  const bool replayable = keyed || by_ref || (by_path && spec_.upstreams[route.upstream].proxy);
  Entry& entry = entries_.emplace_back(Entry{replayable ? reply : Reply{}});
  recorder_.run().effects.push_back(
      {id, route.name, exchange.id, after > Duration::zero() ? exchange.start + after : clock_.now()});
  if (keyed && is_first) by_key_[key_name(route, exchange)] = {exchange.payload_digest, number};
  if (by_ref) by_name_[name_of(index, By::ref, exchange.ref)].push_back(number);
  if (by_path) by_name_[name_of(index, By::path, place_written_by(parsed, exchange))].push_back(number);
  if (listed_[index]) {
    entry.listed = as_listed(parsed, exchange, reply, id);
    by_route_[index].push_back(number);
  }
  recorder_.spend(entry.reply.body.size() + entry.listed.size());
  if (named_[index]) {
    std::vector names{std::move(id), id_in(reply), exchange.ref, exchange.key,
                      by_path ? name_in_path(parsed) : ""};
    names.insert(names.end(), paths.begin(), paths.end());
    for (const auto& name : names) {
      if (name.empty()) continue;
      by_name_[name_of(index, By::any_name, name)].push_back(number);
      if (const int tombstone = latest(parsed, By::tombstone, name)) {
        effect(number).undone_by = tombstone;
        recorder_.at(tombstone).undoes = number;
      }
    }
  }
  land(after, exchange.start, [this, number] { entries_[number - 1].landed = true; });
}

void Ledger::undo(const ParsedRequest& parsed, const Exchange& exchange, Duration after) {
  const RouteSpec& route = *parsed.route();
  if (exchange.undoes == 0) {
    const auto name = name_of(*route.undoes, By::tombstone, target_name(parsed, *route.undoes));
    if (route.tombstones) by_name_[name].push_back(exchange.id);
    return;
  }
  end(exchange.undoes, exchange, after);
}

void Ledger::end(int number, const Exchange& exchange, Duration after) {
  land(after, exchange.start, [this, number, by = exchange.id] {
    if (effect(number).undone_by == 0) effect(number).undone_by = by;
  });
}

void Ledger::land(Duration after, Duration start, std::function<void()> change) {
  if (after == Duration::zero()) return change();
  const auto landing = landings_.emplace(landings_.end(), clock_);
  landing->set(start + after, [this, landing, change = std::move(change)] {
    change();
    landings_.erase(landing);
  });
}

}  // namespace brownout
