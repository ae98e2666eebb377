#include "mocks/recording/chains.hpp"

#include <algorithm>

namespace brownout {
namespace {

// Each request costs a bounded amount of work and memory, however many came before it.
constexpr std::size_t body_start_bytes = 256;
constexpr std::size_t most_remembered = 64;
constexpr std::size_t largest_compared = 16 << 10;

enum class NamedBy : std::uint64_t { ref, key, payload };

std::uint64_t scope_of(const Exchange& exchange, bool calls_mixed) {
  return mix(digest(exchange.route, digest(exchange.upstream)), calls_mixed ? 0 : exchange.call);
}

std::uint64_t group_name(std::uint64_t scope, NamedBy by, std::uint64_t value) {
  return mix(scope + static_cast<std::uint64_t>(by), value);
}

void remember(std::vector<int>& recent, int number) {
  if (recent.size() == most_remembered) recent.erase(recent.begin());
  recent.push_back(number);
}

bool is_beginning(const Request& request, std::string_view start, std::uint64_t whole_bytes) {
  return request.body_bytes < whole_bytes &&
         start.starts_with(std::string_view(request.body).substr(0, body_start_bytes));
}

bool share_a_name(const Exchange& first, const Exchange& second) {
  return (!first.key.empty() && first.key == second.key) || (!first.ref.empty() && first.ref == second.ref);
}

}  // namespace

void Chains::link(Exchange& exchange, const ParsedRequest& parsed) {
  const Payload payload = payload_of(parsed);
  const Request& request = parsed.request();
  exchange.payload_digest = payload.whole;
  exchange.request = group_for(exchange, parsed, payload);
  Group& group = groups_[exchange.request - 1];
  exchange.chain = chain_to_continue(group, exchange, parsed);
  if (exchange.chain == 0) {
    chains_.emplace_back();
    exchange.chain = static_cast<int>(chains_.size());
    remember(group.unfinished, exchange.chain);
    look_for_changing_field(exchange, parsed);
  } else {
    // With `ignore`, a whole body can be shorter than an earlier one and begin as it does.
    const Exchange& before = last_of(exchange.chain);
    exchange.overlapped = before.ending == Ending::open;
    const bool renewed =
        (before.status == 401 || before.status == 403) && before.credentials != exchange.credentials;
    exchange.corrected = before.permanent && (renewed || chains_[exchange.chain - 1].terms != payload.terms);
    const bool unchanged = before.payload_digest == payload.whole && !before.lost_body;
    exchange.lost_body =
        !unchanged && !parsed.json() && is_beginning(request, group.body_start, group.body_bytes);
  }
  if (!exchange.lost_body) {
    group.body_start.assign(request.body, 0, body_start_bytes);
    group.body_bytes = request.body_bytes;
  }
  Chain& chain = chains_[exchange.chain - 1];
  chain.kept_key = chain.attempts > 0 && !exchange.key.empty() && last_of(exchange.chain).key == exchange.key;
  chain.last = exchange.id;
  chain.terms = payload.terms;
  ++chain.attempts;
}

void Chains::reject(const Exchange& exchange, const ParsedRequest& parsed) {
  if (exchange.chain != 0) chains_[exchange.chain - 1].rejected = substance_of(parsed);
}

void Chains::settle(const Exchange& exchange) {
  if (exchange.chain != 0 && !exchange.failed) chains_[exchange.chain - 1].answered = true;
}

int Chains::group_for(const Exchange& exchange, const ParsedRequest& parsed, const Payload& payload) {
  const auto scope = scope_of(exchange, calls_mixed_);
  const auto by_ref = group_name(scope, NamedBy::ref, digest(exchange.ref));
  const auto by_key = group_name(scope, NamedBy::key, digest(exchange.key));
  const auto by_payload = group_name(scope, NamedBy::payload, payload.whole);
  const auto target = mix(scope, payload.target);
  const auto known = [&](std::uint64_t name) {
    const auto found = group_by_name_.find(name);
    return found == group_by_name_.end() ? 0 : found->second;
  };
  const bool by_content = exchange.ref.empty() && !calls_mixed_;
  int group = !exchange.ref.empty() ? known(by_ref) : !exchange.key.empty() ? known(by_key) : 0;
  if (group == 0 && by_content) group = known(by_payload);
  // A key that is new, on a body that is there, names a request of its own.
  const bool may_be_cut = by_content && (exchange.key.empty() || exchange.body_bytes == 0);
  const int begun = group == 0 && may_be_cut ? group_that_it_begins(target, parsed.request()) : 0;
  if (begun != 0) return begun;
  if (group == 0) {
    groups_.emplace_back();
    group = static_cast<int>(groups_.size());
    if (parsed.request().body_bytes > 0) remember(groups_by_target_[target], group);
    if (!exchange.ref.empty()) group_by_name_[by_ref] = group;
    if (by_content) group_by_name_[by_payload] = group;
  }
  if (!exchange.key.empty()) group_by_name_[by_key] = group;
  return group;
}

int Chains::group_that_it_begins(std::uint64_t target, const Request& request) const {
  const auto candidates = groups_by_target_.find(target);
  if (candidates == groups_by_target_.end()) return 0;
  const auto failing = [&](int chain) { return !chains_[chain - 1].answered && last_of(chain).failed; };
  for (auto newer = candidates->second.size(); newer > 0; --newer) {
    const int number = candidates->second[newer - 1];
    const Group& group = groups_[number - 1];
    if (!std::ranges::any_of(group.unfinished, failing)) continue;
    // Two long bodies that begin alike are two requests, unless the second stops short of being JSON.
    const bool whole_json = request.body_bytes > body_start_bytes && ParsedRequest(request).json();
    if (!whole_json && is_beginning(request, group.body_start, group.body_bytes)) return number;
  }
  return 0;
}

bool Chains::is_another_thing(int chain, const Exchange& exchange, const ParsedRequest& parsed) const {
  const Exchange& last = last_of(chain);
  // Whoever is told that a request is wrong, and corrects it, is not retrying it.
  if (last.permanent && last.payload_digest != exchange.payload_digest && exchange.body_bytes > 0)
    return chains_[chain - 1].rejected != substance_of(parsed);
  // A client that keeps one key through its retries gives a new one to a read that it makes anew.
  return !is_write(exchange.method) && chains_[chain - 1].kept_key && exchange.key != last.key;
}

int Chains::chain_to_continue(Group& group, const Exchange& exchange, const ParsedRequest& parsed) {
  std::erase_if(group.unfinished, [&](int chain) { return chains_[chain - 1].answered; });
  int best = 0;
  int best_fit = 0;
  for (const int chain : group.unfinished) {
    const Exchange& last = last_of(chain);
    const bool held = last.ending == Ending::open;
    if (is_another_thing(chain, exchange, parsed)) continue;
    // A twin that is only slow by its route's latency is a parallel request, unless a name says otherwise.
    if (held && last.fault.empty() && !share_a_name(last, exchange)) continue;
    const int fit = 1 + (held ? 0 : 1) + (last.key == exchange.key ? 2 : 0);
    if (fit > best_fit || (fit == best_fit && last.end < last_of(best).end)) {
      best = chain;
      best_fit = fit;
    }
  }
  return best;
}

void Chains::look_for_changing_field(const Exchange& exchange, const ParsedRequest& parsed) {
  constexpr std::size_t most_changing = 2;
  constexpr std::size_t most_paths = 1000;
  const Request& request = parsed.request();
  const bool has_fields = !parsed.query().empty() || !request.body.empty();
  if (!has_fields || !exchange.ref.empty() || calls_mixed_ || request.body_bytes > largest_compared) return;
  if (suspicions_.contains(exchange.route)) return;
  if (latest_by_path_.size() == most_paths) latest_by_path_.clear();
  auto& latest = latest_by_path_[mix(scope_of(exchange, false), digest(exchange.path))];
  if (latest.chain != 0 && chains_[latest.chain - 1].attempts == 1 && last_of(latest.chain).failed &&
      !last_of(latest.chain).permanent) {
    auto fields = differing_fields(ParsedRequest(latest.request), parsed);
    if (!fields.empty() && fields.size() <= most_changing) {
      suspicions_[exchange.route] = {latest.chain, std::move(fields)};
    }
  }
  latest = {request, exchange.chain};
}

std::map<std::string, std::vector<std::string>> Chains::changing_fields() const {
  std::map<std::string, std::vector<std::string>> fields;
  for (const auto& [route, suspicion] : suspicions_) {
    // If the failed request was repeated as it was after all, the other one was about something else.
    if (!route.empty() && chains_[suspicion.chain - 1].attempts == 1) fields[route] = suspicion.fields;
  }
  return fields;
}

}  // namespace brownout
