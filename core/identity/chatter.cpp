#include "core/identity/chatter.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <unordered_set>

#include "core/base/random.hpp"
#include "core/base/text.hpp"

namespace brownout {
namespace {

std::uint64_t shape_of(const Exchange& exchange) {
  const std::uint64_t kind = digest(exchange.method, digest(exchange.upstream));
  if (exchange.detail.sent) return mix(kind, exchange.detail.sent->shape);
  return digest(exchange.detail.request.action, mix(kind, gist_of_words(exchange.path)));
}

std::uint64_t gist_of_answer(const Exchange& exchange) {
  constexpr std::size_t most_bytes = 1024;
  if (const auto& sent = exchange.detail.sent)
    return sent->dialect == Dialect::unknown ? sent->answer : std::min<std::uint64_t>(sent->answer, 1);
  const std::string_view reply = exchange.detail.reply ? std::string_view(*exchange.detail.reply) : "";
  return mix(gist_of_words(reply.substr(0, most_bytes)), exchange.status);
}

auto find_beat(auto& chatter, const Beat& wanted) {
  return std::ranges::find_if(
      chatter, [&](const Beat& beat) { return beat.shape == wanted.shape && beat.answer == wanted.answer; });
}

/// By their ids. What met a fault stays, with its retries, and so does a request that a caller was waiting
/// on.
std::vector<bool> find_idle(Run& run, std::span<const Beat> chatter) {
  std::vector<int> attempts(run.exchanges.size() + 1);
  for (const Exchange& exchange : run.exchanges) ++attempts[exchange.chain];
  std::vector<bool> is_idle(run.exchanges.size() + 1);
  std::unordered_set<std::uint64_t> kept_later;
  for (Exchange& exchange : run.exchanges | std::views::reverse) {
    if (!has_shape_of(chatter, exchange)) continue;
    const bool was_cut_off = exchange.ending == Ending::open;
    exchange.detail.is_idle = exchange.fault.empty() && attempts[exchange.chain] == 1 &&
                              exchange.undoes == 0 &&
                              (was_cut_off || (!exchange.failed && is_beat(chatter, exchange))) &&
                              (exchange.is_bytes() || exchange.detail.is_background);
    if (!exchange.detail.is_idle && !exchange.is_bytes()) kept_later.insert(shape_of(exchange));
    is_idle[exchange.id] = exchange.detail.is_idle && !kept_later.contains(shape_of(exchange));
  }
  return is_idle;
}

/// For each old number from 0, how many up to it are kept.
std::vector<int> new_numbers(const std::vector<bool>& is_dropped) {
  std::vector<int> numbers(is_dropped.size());
  for (std::size_t old = 1; old < numbers.size(); ++old)
    numbers[old] = numbers[old - 1] + (is_dropped[old] ? 0 : 1);
  return numbers;
}

void erase_exchanges(Run& run, const std::vector<bool>& is_dropped) {
  std::vector<bool> of_chain(is_dropped.size());
  std::vector<bool> of_effect{false};
  for (const Exchange& exchange : run.exchanges) of_chain[exchange.chain] = is_dropped[exchange.id];
  for (const Effect& effect : run.effects) of_effect.push_back(is_dropped[effect.exchange]);
  std::erase_if(run.exchanges, [&](const Exchange& exchange) { return is_dropped[exchange.id]; });
  std::erase_if(run.effects, [&](const Effect& effect) { return is_dropped[effect.exchange]; });
  const auto [ids, chains, effects] =
      std::array{new_numbers(is_dropped), new_numbers(of_chain), new_numbers(of_effect)};
  for (Exchange& exchange : run.exchanges) {
    exchange.id = ids[exchange.id];
    int& opened = exchange.detail.opened_by_its_end;
    opened = ids[std::min<std::size_t>(opened, ids.size() - 1)];
    for (int* chain : {&exchange.chain, &exchange.replaces, &exchange.detail.possible_retry_of})
      *chain = of_chain[*chain] ? 0 : chains[*chain];
    for (int* effect : {&exchange.effect, &exchange.undoes})
      *effect = of_effect[*effect] ? 0 : effects[*effect];
  }
  for (Effect& effect : run.effects) {
    effect.exchange = ids[effect.exchange];
    effect.undone_by = ids[effect.undone_by];
  }
}

}  // namespace

Beat beat_of(const Exchange& exchange) {
  return {.shape = shape_of(exchange), .answer = gist_of_answer(exchange)};
}

bool has_shape_of(std::span<const Beat> chatter, const Exchange& exchange) {
  return !chatter.empty() && std::ranges::count(chatter, shape_of(exchange), &Beat::shape) > 0;
}

bool is_beat(std::span<const Beat> chatter, const Exchange& exchange) {
  return has_shape_of(chatter, exchange) && find_beat(chatter, beat_of(exchange)) != chatter.end();
}

void add_beats(std::vector<Beat>& chatter, std::span<const Beat> more) {
  for (const Beat& beat : more) {
    if (find_beat(chatter, beat) == chatter.end()) chatter.emplace_back(beat).count = 0;
  }
}

void drop_chatter(Run& run, std::span<const Beat> chatter) {
  add_beats(run.chatter, chatter);
  if (run.chatter.empty()) return;
  const std::vector<bool> is_idle = find_idle(run, run.chatter);
  for (const Exchange& exchange : run.exchanges) {
    if (is_idle[exchange.id]) ++std::ranges::find(run.chatter, shape_of(exchange), &Beat::shape)->count;
  }
  erase_exchanges(run, is_idle);
}

}  // namespace brownout
