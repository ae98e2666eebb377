#include "harness/audit/targets.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "core/base/text.hpp"
#include "harness/checks/evidence/routes.hpp"
#include "harness/checks/evidence/run_evidence.hpp"

namespace brownout {
namespace {

/// A path without what makes it one of many: ids, and if `only_parent` its last segment.
std::string path_pattern(const Exchange& exchange, const Reference& reference, bool only_parent) {
  constexpr std::size_t longest_word = 24;
  if (exchange.grpc) return exchange.path;
  const auto segments = split(exchange.path, '/');
  std::string pattern;
  for (std::size_t i = 0; i < segments.size(); ++i) {
    const auto segment = segments[i];
    const bool is_version = segment.size() <= 3 && segment.starts_with('v');
    const bool varies = reference.varying.contains(
        Reference::field_id(exchange.detail.identity.scope, {"path." + std::to_string(i)}));
    const bool is_id = varies || segment.size() > longest_word ||
                       (segment.find_first_of("0123456789") != std::string_view::npos && !is_version);
    pattern.append("/").append(is_id || (only_parent && i + 1 == segments.size()) ? "{id}" : segment);
  }
  return pattern.empty() ? "/" : pattern;
}

/// Names the kinds of request: by route, or by method and path where no file describes the routes.
class KindNames {
 public:
  KindNames(const RunEvidence& run, const Reference& reference, const Routes& routes)
      : reference_(reference), routes_(routes) {
    for (const Chain& chain : run.chains) {
      const Exchange& first = chain.first();
      siblings_[first.method + path_pattern(first, reference, true)].insert(
          path_pattern(first, reference, false));
      methods_[first.route].insert(first.method);
      paths_[first.route].insert(first.path);
      auto& alike = routes_alike_[shape_of(first)];
      if (std::ranges::count(alike, first.route) == 0) alike.push_back(first.route);
      upstreams_.insert(first.upstream);
    }
  }

  std::string of(const Exchange& first) const {
    constexpr std::size_t most_siblings = 12;
    const std::string& action = first.detail.request.action;
    if (first.is_bytes()) return describe(first);
    std::string name = methods_.at(first.route).size() > 1 ? first.method + " " + first.route : first.route;
    // A recording has a route for each page of a list.
    if (const auto& alike = routes_alike_.at(shape_of(first)); alike.size() > most_siblings)
      name = alike.front();
    if (first.grpc) {
      // One route may take the calls of many methods.
      if (paths_.at(first.route).size() > 1 || first.route.ends_with(".any"))
        name = request_of(first, upstreams_.size() > 1);
    } else if (routes_[first.route].guessed) {
      const bool is_one_of_many =
          siblings_.at(first.method + path_pattern(first, reference_, true)).size() > most_siblings;
      name = fmt::format("{} {}{}", first.method, upstreams_.size() > 1 ? first.upstream : "",
                         path_pattern(first, reference_, is_one_of_many));
    }
    return clip(action.empty() ? name : name + " " + action, 100);
  }

 private:
  std::string shape_of(const Exchange& first) const {
    return fmt::format("{} {} {} {}", first.upstream, first.method, path_pattern(first, reference_, false),
                       first.detail.request.action);
  }

  const Reference& reference_;
  const Routes& routes_;
  std::map<std::string, std::vector<std::string>> routes_alike_;
  std::map<std::string, std::set<std::string>> siblings_;
  std::map<std::string, std::set<std::string>> methods_;
  std::map<std::string, std::set<std::string>> paths_;
  std::set<std::string> upstreams_;
};

std::vector<Target> each_request(const RunEvidence& run, const Reference& reference, const Routes& routes,
                                 const Secrets& secrets, bool restarts) {
  const KindNames kinds(run, reference, routes);
  std::map<std::uint64_t, int> made;
  std::map<std::uint64_t, int> at_start;  ///< what a service sends its database before any call
  std::vector<Target> all;
  for (const Chain& chain : run.chains) {
    const Exchange& first = chain.first();
    const auto content = first.detail.identity.content;
    if (first.is_bytes() && first.call == 0) {
      ++at_start[content];
      continue;
    }
    const UsualCounts* usual = reference.usual(1, content);
    // One that only one of the two runs made may not come again.
    if (first.route.empty() || !chain.answered || !usual || made[content] == usual->done) continue;
    const RouteFacts& route = routes[first.route];
    const RequestTraits traits = traits_of(chain.last(), route, restarts);
    all.push_back({.name = {.kind = secrets.scrub(kinds.of(first)), .route = first.route},
                   .aim = {content, at_start[content] + made[content]++},
                   .traits = traits,
                   .only_reads = !traits.writes && !traits.is_bytes && first.method != "PUT" &&
                                 first.method != "PATCH" && first.method != "DELETE" &&
                                 (!first.grpc || !first.may_write()),
                   .optional = route.optional,
                   .has_fallback = !routes.fallbacks_of(first.route).empty(),
                   .streams = first.transcript &&
                              first.transcript->reply.find("text/event-stream") != std::string::npos});
  }
  return all;
}

std::set<std::size_t> sample_of(const std::vector<Target*>& alike) {
  constexpr std::size_t few = 5;
  std::set<std::size_t> chosen{0, alike.size() / 2, alike.size() - 1};
  for (std::size_t i = 0; alike.size() <= few && i < alike.size(); ++i) {
    if (alike[i]->aim.passed == 0) chosen.insert(i);
  }
  return chosen;
}

}  // namespace

const Target* Targets::first(const std::function<bool(const RequestTraits&)>& fits) const {
  const Target* found = nullptr;
  for (const Target& target : all) {
    if (target.traits.is_bytes || (fits && !fits(target.traits))) continue;
    if (!target.optional) return &target;
    if (!found) found = &target;
  }
  return found;
}

Targets find_targets(const Reference& reference, const std::vector<RouteFacts>& facts, const Secrets& secrets,
                     bool restarts) {
  constexpr std::size_t most_kinds = 60;
  // Every scenario runs the whole program, so a long one gets one target of each kind.
  constexpr std::size_t most_requests_run = 3000;
  const Routes routes(facts);
  const RunEvidence run(reference.runs[0], 1, {});
  Targets targets{.all = each_request(run, reference, routes, secrets, restarts),
                  .coverage = {static_cast<int>(run.run.exchanges.size())}};
  const std::string primary = targets.first() ? targets.first()->name.kind : "";
  std::map<std::string, std::vector<Target*>> kinds;
  for (Target& target : targets.all) {
    target.name.is_primary = target.name.kind == primary;
    kinds[target.name.kind].push_back(&target);
  }
  const bool is_long = kinds.size() * 3 * targets.all.size() > most_requests_run;
  for (std::size_t number = 0; const auto& [kind, alike] : kinds) {
    for (std::size_t i = 0; i < alike.size(); ++i)
      alike[i]->name.request = alike.size() == 1 ? kind : fmt::format("{} #{}", kind, i + 1);
    alike.back()->shows_schedule = !alike.back()->traits.is_bytes;
    const Target& one = *alike.front();
    if (routes[one.name.route].guessed && one.traits.writes) targets.coverage.guessed_writes.push_back(kind);
    if (++number > most_kinds) {
      targets.coverage.left_out.push_back(kind);
      continue;
    }
    for (const std::size_t index : is_long ? std::set{alike.size() - 1} : sample_of(alike)) {
      targets.chosen.push_back(*alike[index]);
      targets.coverage.aimed_at.push_back(alike[index]->name.request);
    }
  }
  for (Target& target : targets.all) target.aim.passed = reference.usual(1, target.aim.content)->done - 1;
  return targets;
}

}  // namespace brownout
