#include "harness/search/audit/audit_scenarios.hpp"

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "harness/policy/inference.hpp"
#include "harness/search/audit/general_scenarios.hpp"

namespace brownout {
namespace {

using Role = CatalogueFault::Role;
using GeneralSpan = GeneralScenario::Span;

bool is_played(const CatalogueFault& fault, const Target& target, bool every_time) {
  if (!fault.fits(target.traits) || fault.role == Role::late_commit ||
      fault.rank == CatalogueFault::Rank::minor)
    return false;
  if (fault.is_only_for_card()) return target.shows_schedule && every_time == (fault.role == Role::count);
  return !every_time || fault.may_last(target.traits);
}

/// For a program with a single request.
bool is_among_general(const CatalogueFault& fault, bool every_time) {
  return std::ranges::any_of(general_scenarios(), [&](const GeneralScenario& general) {
    const bool lasts = general.span == GeneralSpan::endless || general.span == GeneralSpan::endless_at_one;
    return (general.fault == fault.name || general.stands_for == fault.name) && (lasts || !every_time) &&
           (lasts == every_time || general.stands_for == fault.name);
  });
}

std::string file_stem(const Target& target, std::set<std::string>& taken) {
  std::string stem = "at";
  for (const unsigned char c : " " + target.name.request) {
    if (std::isalnum(c) != 0 || stem.back() != '_') stem += std::isalnum(c) != 0 ? static_cast<char>(c) : '_';
  }
  if (stem.back() == '_') stem.pop_back();
  while (!taken.insert(stem).second) stem += 'x';
  return stem;
}

/// Why the call has to get through, or nothing if it may give up.
std::string_view reason_to_succeed(const Target& target, const CatalogueFault& fault, bool every_time) {
  if (target.optional) return "Its route is optional, so the call has to go on without it.";
  if (every_time && fault.role == Role::outage && target.has_fallback)
    return "Its route has a fallback, which the call has to try.";
  if (fault.role == Role::of_model)
    return fault.must_be_retried && target.traits.may_choose_tool
               ? "A model that is told of its mistake mends it."
               : "";
  if (!every_time && fault.must_be_retried && target.only_reads)
    return "It is a read, so one retry is safe and gets the answer.";
  return "";
}

void ask_for_schedule(Scenario& scenario) {
  scenario.expect.policy.retry.jitter = ExpectedJitter{ExpectedJitter::Kind::some};
  if (scenario.aimed_at && scenario.repeat > 1) scenario.wants_more_runs = schedule_is_unclear;
}

/// A general scenario strikes the first request whether or not that has a body or credentials.
bool suits(const CatalogueFault& fault, const RequestTraits& traits) {
  const bool works_without =
      fault.needs == &RequestTraits::has_reply_body || fault.needs == &RequestTraits::has_credentials;
  if (works_without)
    return traits.is_plain_http() || (traits.is_grpc && fault.needs == &RequestTraits::has_reply_body);
  return fault.is_worded_for(traits) && (!fault.needs || traits.*fault.needs);
}

class AuditBuilder {
 public:
  AuditBuilder(const Scenario& healthy, const Targets& targets)
      : healthy_(healthy), world_(*healthy.world), targets_(targets) {}

  std::vector<Scenario> build(const std::vector<Injection>& unaimed) {
    for (const GeneralScenario& general : general_scenarios()) add_general(general);
    for (const Injection& injection : unaimed)
      injection.fault->role == Role::on_call ? add_delivery(injection) : add_outage(injection);
    if (world_.is_service()) add_hang_up();
    std::set<std::string> stems;
    for (const Target& target : targets_.chosen) {
      const std::string stem = file_stem(target, stems);
      for (const CatalogueFault& fault : catalogue()) {
        for (const bool every_time : {false, true}) {
          if (is_played(fault, target, every_time) &&
              !(has_single_request() && is_among_general(fault, every_time)))
            add_aimed(target, stem, fault, every_time);
        }
      }
      if (target.traits.may_resume && !target.traits.asks_range) add_ignored_resume(target, stem);
      if (target.traits.is_of_tool && target.traits.writes) add_repeated_calls(target, stem);
    }
    return std::move(scenarios_);
  }

 private:
  bool has_single_request() const {
    return targets_.all.size() == 1 && targets_.first() && !targets_.all[0].optional &&
           !targets_.all[0].has_fallback;
  }

  Scenario& add(const Injection& injection, std::string name, const std::string& stem) {
    Scenario& scenario = scenarios_.emplace_back(healthy_);
    scenario.name = std::move(name);
    scenario.file = fmt::format("audit/{}.toml", stem);
    scenario.plan = planner_.plan_for({injection});
    return scenario;
  }

  /// All that a fault may strike, also where only a failure takes the program.
  FaultAddress everywhere(const CatalogueFault& fault) const {
    FaultAddress at{.chain = 0};
    for (const RouteSpec& route : world_.mocks.routes) {
      if (fault.needs && traits_of(route, world_).*fault.needs) at.on.push_back(route.name);
    }
    for (const UpstreamSpec& upstream : world_.mocks.upstreams) {
      if (!fault.needs && !upstream.tcp_server) at.on.push_back(upstream.name);
    }
    return at;
  }

  void add_general(const GeneralScenario& general) {
    const CatalogueFault& fault = fault_named(general.fault);
    const Target* target = targets_.first([&](const RequestTraits& traits) { return suits(fault, traits); });
    if (!target) return;
    const bool is_at_one = general.span < GeneralSpan::each_chain;
    const bool lasts = general.span == GeneralSpan::endless || general.span == GeneralSpan::endless_at_one;
    Scenario& scenario = add({is_at_one ? target->at : everywhere(fault), &fault,
                              lasts                                 ? every_attempt
                              : general.span == GeneralSpan::thrice ? 3
                                                                    : 1},
                             std::string(general.name), std::string(general.stem));
    scenario.description = general.description;
    for (const auto tag : split(general.tags, ' ')) scenario.tags.emplace_back(tag);
    scenario.repeat = general.repeat;
    // Declining to repeat a write is right.
    if (!general.must_succeed || !target->only_reads || target->optional) scenario.expect.outcomes.clear();
    if (is_at_one || has_single_request()) scenario.aimed_at = target->name;
    if (fault.role == Role::outage && lasts) ask_for_schedule(scenario);
  }

  void add_outage(const Injection& outage) {
    Scenario& scenario =
        add(outage, fmt::format("The name of {} {}", outage.at.on.front(), outage.fault->phrase),
            "dns_" + outage.at.on.front());
    scenario.description = "That is an outage like any other, and no sign that there is nothing to do.";
    scenario.tags = {"wire", "dns"};
    scenario.expect.outcomes.clear();
  }

  void add_delivery(const Injection& injection) {
    Scenario& scenario =
        add(injection, describe(injection), injection.at.on.front() + "-" + injection.fault->name);
    scenario.description =
        "Its sender delivers at least once and in any order, so the end has to be the same.";
    scenario.tags = {"call"};
  }

  void add_hang_up() {
    const auto read = std::ranges::find_if(targets_.all, [](const Target& target) {
      return target.only_reads && !target.traits.is_background && !target.traits.has_pushed_messages;
    });
    if (read == targets_.all.end() || world_.service()->calls.size() > 1 || healthy_.plan.load.calls > 1)
      return;
    const Injection silence{read->at, &fault_named("silence")};
    Scenario& scenario =
        add(silence, fmt::format("The caller hangs up while {} hangs", read->name.request), "hang_up");
    scenario.plan =
        planner_.plan_for({silence, {{.on = {"call"}, .chain = 0}, &fault_named("hang_up"), every_attempt}});
    // A service with a short timeout answers first.
    scenario.plan.faults.back().optional = true;
    scenario.description = "Nobody wants the answer any more, so the request should be given up.";
    scenario.tags = {"slow", "call"};
    scenario.expect.outcomes.clear();
  }

  /// Only a client that resumes meets the second fault.
  void add_ignored_resume(const Target& target, const std::string& stem) {
    const Injection cut{target.at, &fault_named("cut")};
    const Injection whole{target.at, &fault_named("range_ignored"), every_attempt};
    Scenario& scenario = add(cut, target.name.request + " breaks off, and a resume gets the whole body",
                             stem + "-resume_ignored");
    scenario.plan = planner_.plan_for({cut, whole});
    scenario.plan.faults.back().optional = true;
    scenario.aimed_at = target.name;
    scenario.description =
        "Any server may answer a Range with a 200, and the client then has to start again.";
    scenario.tags = {"aimed"};
    scenario.expect.outcomes.clear();
  }

  /// Only an agent that tells its model of the error meets the second fault.
  void add_repeated_calls(const Target& target, const std::string& stem) {
    const CatalogueFault& repeat = fault_named("repeat_call");
    for (const auto* name :
         {"reply_lost", target.traits.is_rpc_write_of_tool ? "tool_error" : "gateway_timeout"}) {
      const Injection error{target.at, &fault_named(name), every_attempt};
      if (!error.fault->fits(target.traits)) continue;
      Scenario& scenario = add(
          error,
          fmt::format("{} {}, and the model calls its tool again", target.name.request, error.fault->phrase),
          fmt::format("{}-{}-{}", stem, name, repeat.name));
      scenario.plan = planner_.plan_for({error, {everywhere(repeat), &repeat, every_attempt}});
      scenario.plan.faults.back().optional = true;
      scenario.aimed_at = target.name;
      scenario.description = "A model that is told of an error tries again, under a new call id.";
      scenario.tags = {"aimed", "model"};
      scenario.expect.outcomes.clear();
    }
  }

  void add_aimed(const Target& target, const std::string& stem, const CatalogueFault& fault,
                 bool every_time) {
    constexpr int clients_for_jitter = 12;
    Scenario& scenario =
        add({target.at, &fault, every_time ? every_attempt : 1},
            fmt::format("{} {}{}", target.name.request, fault.phrase, every_time ? " every time" : ""),
            fmt::format("{}-{}-{}", stem, fault.name, every_time ? "always" : "once"));
    scenario.aimed_at = target.name;
    const auto reason = reason_to_succeed(target, fault, every_time);
    scenario.description =
        reason.empty() ? "Getting through and giving up are both sound; hiding the failure is not." : reason;
    if (reason.empty()) scenario.expect.outcomes.clear();
    const bool hangs_for_good = fault.role == Role::hang && every_time;
    const bool shows_schedule = fault.role == Role::outage && every_time && target.shows_schedule;
    for (const auto& [tag, applies] : {std::pair{"aimed", true},
                                       {"crash", fault.role == Role::crash || fault.role == Role::kill},
                                       {"model", fault.role == Role::of_model},
                                       {"tcp", target.traits.is_bytes},
                                       {"websocket", target.traits.has_pushed_messages},
                                       {"grpc", target.traits.is_grpc},
                                       {"http2", fault.needs == &RequestTraits::is_http2},
                                       {"hint", fault.role == Role::hint},
                                       {"timeout", hangs_for_good && target.shows_schedule},
                                       {"schedule", shows_schedule}}) {
      if (applies) scenario.tags.emplace_back(tag);
    }
    if (!shows_schedule) return;
    scenario.repeat = target.optional ? 1 : clients_for_jitter;
    ask_for_schedule(scenario);
  }

  const Scenario& healthy_;
  const World& world_;
  const Targets& targets_;
  Planner planner_{world_.mocks, healthy_.plan};
  std::vector<Scenario> scenarios_;
};

}  // namespace

std::vector<Scenario> audit_scenarios(const Scenario& healthy, const Targets& targets,
                                      const std::vector<Injection>& unaimed) {
  return AuditBuilder(healthy, targets).build(unaimed);
}

}  // namespace brownout
