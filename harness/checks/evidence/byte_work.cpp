#include "harness/checks/evidence/byte_work.hpp"

#include <algorithm>
#include <ranges>

namespace brownout {
namespace {

using ByteExchangeSpan = std::span<const Exchange* const>;

const SentBytes& sent_in(const Exchange* exchange) { return *exchange->detail.sent; }

const Exchange* last_failure_of(const Operation& operation) {
  if (operation.met_only_refusals()) return operation.request;
  const auto attempts = operation.chains.back()->attempts | std::views::reverse;
  const auto found = std::ranges::find_if(attempts, &Exchange::failed);
  return found == attempts.end() ? nullptr : *found;
}

bool is_standing_write(const Exchange* exchange) {
  const SentBytes& sent = sent_in(exchange);
  // Under another protocol, the server may have been waiting for a COMMIT.
  const bool is_sure = sent.dialect != Dialect::unknown || !exchange->failed ||
                       sent.purpose == Purpose::commit || sent.purpose == Purpose::cached_write;
  return sent.may_write() && sent.purpose != Purpose::take && sent.stands && is_sure;
}

bool is_answered_work(const Exchange* exchange) {
  const SentBytes& sent = sent_in(exchange);
  return !exchange->failed && sent.purpose > Purpose::begin && (sent.stands || !sent.ends_transaction);
}

/// The writes that went down with an exchange: those of its transaction, or else itself.
std::vector<const Exchange*> writes_lost_with(const Exchange& lost, ByteExchangeSpan earlier) {
  const SentBytes& sent = sent_in(&lost);
  std::vector<const Exchange*> writes;
  std::ranges::copy_if(earlier, std::back_inserter(writes), [&](const Exchange* one) {
    return sent.transaction != 0 && sent_in(one).transaction == sent.transaction && one != &lost &&
           sent_in(one).may_write();
  });
  // A COMMIT on a new connection commits only what was sent there before it.
  const auto last_write = std::ranges::find_if(earlier | std::views::reverse, [](const Exchange* one) {
    return sent_in(one).purpose == Purpose::statement;
  });
  if (sent.ends_transaction && sent.transaction == 0 && last_write != earlier.rend())
    writes.push_back(*last_write);
  const bool is_bare_commit = sent.ends_transaction && sent.transaction != 0 && !writes.empty();
  if (sent.may_write() && sent.purpose != Purpose::take && !is_bare_commit) writes.push_back(&lost);
  return writes;
}

/// Of an exchange with which no write was lost.
bool was_asked_again(const Exchange& lost, ByteExchangeSpan later) {
  const SentBytes& sent = sent_in(&lost);
  return std::ranges::any_of(later, [&](const Exchange* one) {
    if (one->failed || sent.purpose < Purpose::begin) return !one->failed;
    if (sent.purpose == Purpose::begin) return is_answered_work(one);
    const bool took_something = sent.purpose == Purpose::take && sent.answer != 0;
    return took_something ? sent_in(one).answer == sent.answer : one->method == lost.method;
  });
}

/// How far the lost writes were sent again, each once.
Interval done_again(std::vector<const Exchange*> missing, ByteExchangeSpan later) {
  const std::size_t lost = missing.size();
  bool wrote_otherwise = false;
  for (const Exchange* write : later | std::views::filter(is_standing_write)) {
    const auto same = std::ranges::find(missing, write->body_digest, &Exchange::body_digest);
    wrote_otherwise = wrote_otherwise || (same == missing.end() && !sent_in(write).ends_transaction);
    if (same != missing.end()) missing.erase(same);
  }
  if (missing.empty()) return Interval::exactly(1);
  const auto is_gone = [](const Exchange* write) {
    return sent_in(write).must_last() && !sent_in(write).stands;
  };
  // Otherwise it may have looked, and found that it need not write; or written the same in other words.
  const bool is_sure =
      missing.size() < lost ? !wrote_otherwise : std::ranges::none_of(later, is_answered_work);
  return {0, is_sure && std::ranges::any_of(missing, is_gone) ? 0 : 1};
}

}  // namespace

ByteWork::ByteWork(const CallWork& work) : work_(work) {
  for (const Chain* chain : work.run.chains_in_call[work.number]) {
    for (const Exchange* attempt : chain->attempts) {
      if (attempt->detail.sent) by_upstream_[attempt->upstream].push_back(attempt);
    }
  }
  for (auto& [upstream, exchanges] : by_upstream_) std::ranges::sort(exchanges);
}

ByteWork::Exchanges ByteWork::all_to(const std::string& upstream) const {
  const auto found = by_upstream_.find(upstream);
  return found == by_upstream_.end() ? Exchanges{} : found->second;
}

bool ByteWork::lacks_write(const std::string& upstream) const {
  // With more calls, another may have made it.
  if (!work_.is_comparable() || work_.run.run.calls.size() > 1) return false;
  return std::ranges::any_of(work_.reference_runs[0]->chains_in_call[work_.number], [&](const Chain* chain) {
    const Exchange& usual = chain->first();
    const auto got_through = [&](const Exchange* one) {
      return sent_in(one).reached_server && one->method == usual.method;
    };
    return usual.upstream == upstream && sent_in(&usual).must_last() &&
           std::ranges::none_of(all_to(upstream), got_through);
  });
}

Interval ByteWork::done_of(const Operation& operation) const {
  const Exchange* lost = last_failure_of(operation);
  if (!lost) return Interval::exactly(1);
  const Exchanges all = all_to(lost->upstream);
  const auto after = operation.met_only_refusals() ? all.begin() : std::ranges::upper_bound(all, lost);
  const Exchanges later(after, all.end());
  if (std::ranges::none_of(later, is_answered_work) && lacks_write(lost->upstream))
    return Interval::exactly(0);
  const auto stands_unheard = [](const Exchange* attempt) {
    return attempt->failed && is_standing_write(attempt) && sent_in(attempt).purpose != Purpose::unknown;
  };
  if (!operation.met_only_refusals() &&
      std::ranges::any_of(operation.chains.back()->attempts, stands_unheard))
    return Interval::exactly(1);
  auto writes = writes_lost_with(*lost, {all.begin(), after});
  if (writes.empty()) return {was_asked_again(*lost, later) ? 1 : 0, 1};
  const Interval done = done_again(std::move(writes), later);
  // What the reference sent stands there, and not here.
  const bool was_turned_away = operation.met_only_refusals() && sent_in(lost).must_last() && later.empty();
  return was_turned_away ? Interval::exactly(0) : done;
}

bool ByteWork::is_housekeeping(const Operation& operation) {
  const Exchange* lost = operation.request->detail.sent ? last_failure_of(operation) : nullptr;
  return lost && (sent_in(lost).purpose == Purpose::housekeeping ||
                  (lost->fault.empty() && !operation.met_only_refusals()));
}

bool ByteWork::lost_what_it_took(const Operation& operation) {
  const Exchange* lost = operation.met_only_refusals() ? nullptr : last_failure_of(operation);
  return lost && sent_in(lost).purpose == Purpose::take && sent_in(lost).answer != 0;
}

const Exchange* ByteWork::repeated_write() const {
  for (const auto& [upstream, exchanges] : by_upstream_) {
    std::map<std::uint64_t, const Exchange*> unconfirmed;  // by shape
    for (const Exchange* write : exchanges) {
      const SentBytes& sent = sent_in(write);
      const bool adds =
          sent.must_last() || (sent.purpose == Purpose::unknown && sent.dialect != Dialect::unknown);
      if (!adds || !sent.stands) continue;
      const auto earlier = unconfirmed.find(sent.shape);
      if (earlier != unconfirmed.end() && (write->failed || sent.answer != 0)) return earlier->second;
      if (write->failed) unconfirmed.emplace(sent.shape, write);
    }
  }
  return nullptr;
}

}  // namespace brownout
