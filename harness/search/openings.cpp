#include "harness/search/openings.hpp"

#include "core/identity/chatter.hpp"
#include "core/model/describe.hpp"

namespace brownout {
namespace {

/// Numbers chains and their attempts as a fault does that covers some of them.
template <class Cover>
class ChainCounts {
 public:
  struct Place {
    int chain = 0;
    int attempt = 0;
  };

  Place count(const Cover& cover, const Exchange& exchange) {
    Place& place = places_[{exchange.detail.chain_for_faults, cover}];
    if (++place.attempt == 1) place.chain = ++chains_[cover];
    return place;
  }

 private:
  std::map<std::pair<int, Cover>, Place> places_;
  std::map<Cover, int> chains_;
};

/// A service may rightly refuse to start without its database.
bool is_part_of_start(const Exchange& exchange, const Run& run) {
  return exchange.is_bytes() && !run.calls.empty() && exchange.end < run.calls.front().start;
}

/// With a [process], faults begin with the first call.
bool was_spared(const Exchange& exchange, const Run& run, const World& world) {
  return world.has_processes() && !run.calls.empty() && exchange.end < run.calls.front().start;
}

}  // namespace

std::vector<Opening> openings_in(const Run& run, const World& world, const Reference& reference,
                                 const Invitations& invitations) {
  std::map<std::string_view, const RouteSpec*> routes;
  for (const RouteSpec& route : world.mocks.routes) routes.emplace(route.name, &route);
  ChainCounts<std::pair<std::string_view, std::string_view>> by_name;
  ChainCounts<std::uint64_t> by_content;
  std::vector<Opening> openings;
  for (const Exchange& exchange : run.exchanges) {
    if (was_spared(exchange, run, world)) continue;
    const auto in_upstream = by_name.count({exchange.upstream, ""}, exchange);
    auto place = exchange.route.empty() ? in_upstream : by_name.count({exchange.route, ""}, exchange);
    const SentBytes* sent = exchange.detail.sent.get();
    for (const auto& word : sent ? std::span(sent->keywords) : std::span<const std::string>{}) {
      const auto among_those = by_name.count({exchange.route, word}, exchange);
      if (word == sent->keyword) place = among_those;
    }
    const std::uint64_t identity = exchange.detail.identity.content;
    const auto among_equals = by_content.count(identity, exchange);

    const RouteSpec* route = exchange.route.empty() ? nullptr : routes.at(exchange.route);
    // A mock answers a request that fits no route with 404, and no fault.
    const bool is_passed_on =
        std::ranges::find(world.mocks.upstreams, exchange.upstream, &UpstreamSpec::name)->is_real();
    if ((!route && !is_passed_on) || is_part_of_start(exchange, run) || exchange.detail.is_idle ||
        !exchange.detail.refusal.empty())
      continue;
    FaultAddress at{{route_of(exchange)}, sent ? sent->keyword : "", place.chain, place.attempt};
    if (reference.counts_of(exchange.call, identity)) at.content = {identity, among_equals.chain};
    openings.push_back({&exchange, std::move(at), traits_of(exchange, route, world)});
    openings.back().traits.is_poll = sent && has_shape_of(reference.chatter, exchange);
    invitations.add_to(openings.back().traits, identity);
  }
  return openings;
}

}  // namespace brownout
