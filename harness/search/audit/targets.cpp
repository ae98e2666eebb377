#include "harness/search/audit/targets.hpp"

#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/checks/evidence/run_evidence.hpp"
#include "harness/search/audit/request_kinds.hpp"
#include "harness/search/openings.hpp"
#include "mocks/upstreams.hpp"

namespace brownout {
namespace {

using Kind = std::vector<Target*>;

std::uint64_t form_of(const Exchange& request, const RequestTraits& traits) {
  std::set<std::string> names;
  for (const Field& field : request.detail.request.fields) {
    // Without the positions in lists.
    std::string name = field.name;
    std::erase_if(name, [](char c) { return c >= '0' && c <= '9'; });
    names.insert(std::move(name));
  }
  std::uint64_t form = digest(fmt::format("{} {}", request.key.empty(), fmt::join(names, " ")));
  for (const bool trait : {traits.writes, traits.has_credentials, traits.has_json_reply,
                           traits.streams_answer, traits.may_go_on, traits.may_omit_argument})
    form = mix(form, trait ? 1 : 0);
  return form;
}

class TargetFinder {
 public:
  TargetFinder(const Reference& reference, const World& world, const Secrets& secrets)
      : reference_(reference), world_(world), secrets_(secrets) {}

  std::vector<Target> find() {
    for (const Run& run : reference_.runs) add_requests_of(run);
    return std::move(all_);
  }

 private:
  void add_requests_of(const Run& run) {
    const RunEvidence evidence(run, 1, {});
    const auto openings = openings_in(run, world_, reference_, invitations_);
    for (const Opening& opening : openings) {
      const Exchange& first = *opening.exchange;
      const Chain& chain = evidence.chain_of(first);
      // A service may rightly refuse to start without what it asks for then.
      const bool is_before_calls = (first.is_bytes() ? first.end : first.start) < run.calls.front().start;
      if (&first != &chain.first() || !chain.answered || !opening.at.content || is_before_calls) continue;
      // Of equal requests, one run may make more than the next. One that races others may not be made at all.
      const ReferenceCounts& counts = *reference_.counts_of(first.call, opening.at.content->identity);
      if (!known_.insert(*opening.at.content).second ||
          ++found_[opening.at.content->identity] > std::max(counts.done, 1))
        continue;
      const auto last = std::ranges::lower_bound(openings, &chain.last(), {}, &Opening::exchange);
      all_.push_back(target_of(first, opening.at, last != openings.end() ? last->traits : opening.traits));
    }
  }

  Target target_of(const Exchange& first, const FaultAddress& at, const RequestTraits& traits) const {
    const std::string pattern = path_pattern(first, reference_);
    return {.name = {.kind = secrets_.scrub(kinds_.name_of(first)), .route = at.on.front()},
            .at = at,
            .traits = traits,
            .form = form_of(first, traits),
            .family = first.method + pattern.substr(0, pattern.rfind('/')),
            .only_reads = !traits.writes && !traits.is_bytes && first.method != "PUT" &&
                          first.method != "PATCH" && first.method != "DELETE" &&
                          (!first.grpc || !first.may_write()),
            .optional = routes_[first.route].optional,
            .has_fallback = !routes_.fallbacks_of(first.route).empty()};
  }

  const Reference& reference_;
  const World& world_;
  const Secrets& secrets_;
  std::vector<RouteFacts> facts_ = facts_of(world_.mocks);
  Routes routes_{facts_};
  Invitations invitations_{reference_, world_};
  RequestKinds kinds_{reference_, routes_};
  std::set<FaultAddress::Content> known_;
  std::map<std::uint64_t, int> found_;
  std::vector<Target> all_;
};

/// Of many like requests: the last, one of each form, and unless the program is long the first and one in the
/// middle.
std::set<std::size_t> sample_of(const Kind& alike, bool is_long) {
  constexpr std::size_t few = 5;
  constexpr std::size_t most_forms = 20;
  std::set<std::size_t> chosen{alike.size() - 1};
  if (!is_long) chosen.insert({0, alike.size() / 2});
  for (std::size_t i = 0; !is_long && alike.size() <= few && i < alike.size(); ++i) {
    if (alike[i]->at.content->chain == 1) chosen.insert(i);
  }
  std::set<std::uint64_t> forms;
  for (const std::size_t index : chosen) forms.insert(alike[index]->form);
  for (std::size_t i = 0; i < alike.size() && forms.size() < most_forms; ++i) {
    if (forms.insert(alike[i]->form).second) chosen.insert(i);
  }
  return chosen;
}

/// Different requests before like ones, and writes before reads.
std::set<std::string> likeliest_of(const std::map<std::string, Kind>& kinds, std::size_t most) {
  std::map<std::pair<std::string, std::uint64_t>, int> like_it;
  std::set<std::tuple<int, bool, std::string>> ranked;
  for (const auto& [name, alike] : kinds)
    ranked.emplace(like_it[{alike.front()->family, alike.front()->form}]++, alike.front()->only_reads, name);
  std::set<std::string> names;
  for (const auto& [place, only_reads, name] : ranked | std::views::take(most)) names.insert(name);
  return names;
}

}  // namespace

const Target* Targets::first(const std::function<bool(const RequestTraits&)>& fits) const {
  const Target* found = nullptr;
  for (const Target& target : all) {
    if (target.traits.is_bytes || (fits && !fits(target.traits))) continue;
    const bool is_its_twin = found && found->at.content->identity == target.at.content->identity;
    if (!found || is_its_twin || (found->optional && !target.optional)) found = &target;
  }
  return found;
}

Targets find_targets(const Reference& reference, const World& world, const Secrets& secrets) {
  constexpr std::size_t most_kinds = 100;
  // Every scenario runs the whole program, so a long one gets fewer targets of each kind.
  constexpr std::size_t most_requests_run = 3000;
  Targets targets{.all = TargetFinder(reference, world, secrets).find(),
                  .coverage = {.requests = static_cast<int>(reference.runs[0].exchanges.size()),
                               .naming = current_naming}};
  const std::string primary = targets.first() ? targets.first()->name.kind : "";
  std::map<std::string, Kind> kinds;
  for (Target& target : targets.all) {
    target.name.is_primary = target.name.kind == primary;
    kinds[target.name.kind].push_back(&target);
  }
  const bool is_long = kinds.size() * 3 * targets.all.size() > most_requests_run;
  const auto likeliest = likeliest_of(kinds, most_kinds);
  for (const auto& [kind, alike] : kinds) {
    for (std::size_t i = 0; i < alike.size(); ++i)
      alike[i]->name.request = alike.size() == 1 ? kind : fmt::format("{} #{}", kind, i + 1);
    alike.back()->shows_schedule = !alike.back()->traits.is_bytes;
    const Target& one = *alike.front();
    const auto route = std::ranges::find(world.mocks.routes, one.name.route, &RouteSpec::name);
    const bool is_guessed = route == world.mocks.routes.end() || route->catch_all || route->guessed;
    if (is_guessed && one.traits.writes) targets.coverage.guessed_writes.push_back(kind);
    if (!likeliest.contains(kind)) {
      targets.coverage.left_out.push_back(kind);
      continue;
    }
    for (const std::size_t index : sample_of(alike, is_long)) {
      targets.chosen.push_back(*alike[index]);
      targets.coverage.aimed_at.push_back(alike[index]->name.request);
    }
  }
  return targets;
}

}  // namespace brownout
