#include "harness/audit/aimed_scenarios.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include <fmt/format.h>

#include "harness/scenario/load.hpp"

namespace brownout {
namespace {

using Role = RequestFault::Role;

bool is_in_files(const RequestFault& fault, bool every_time) {
  static const std::set<std::string_view> once{"503",       "rejected", "request_lost", "reply_lost",
                                               "malformed", "hang",     "rate_limited", "cut"};
  static const std::set<std::string_view> endless{"503", "rejected", "unauthorized"};
  return (every_time ? endless : once).contains(fault.name);
}

bool is_played(const RequestFault& fault, const Target& target, bool every_time) {
  if (!fault.fits(target.traits) || fault.role == Role::late_commit) return false;
  if (fault.is_only_for_card()) return target.shows_schedule && every_time == (fault.role == Role::count);
  return !every_time || (fault.role != Role::crash && fault.role != Role::stall);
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
std::string_view reason_to_succeed(const Target& target, const RequestFault& fault, bool every_time) {
  if (target.optional) return "Its route is optional, so the call has to go on without it.";
  if (every_time && fault.role == Role::outage && target.has_fallback)
    return "Its route has a fallback, which the call has to try.";
  if (!every_time && fault.must_be_retried && target.only_reads)
    return "It is a read, so one retry is safe and gets the answer.";
  return "";
}

Scenario aimed_scenario(Scenario scenario, const Target& target, const std::string& stem,
                        const RequestFault& fault, bool every_time) {
  constexpr int clients_for_jitter = 12;
  scenario.name = fmt::format("{} {}{}", target.name.request, fault.phrase, every_time ? " every time" : "");
  scenario.file = fmt::format("audit/{}-{}-{}.toml", stem, fault.name, every_time ? "always" : "once");
  scenario.tags = {"aimed"};
  scenario.aimed_at = target.name;
  scenario.mocks.faults = load_faults(
      {scenario.file, fmt::format("[[fault]]\n{}{}", fault.keys, every_time ? "" : "first = 1\n")},
      scenario.mocks);
  scenario.mocks.faults.front().triggers.aim = target.aim;
  const auto reason = reason_to_succeed(target, fault, every_time);
  scenario.description =
      reason.empty() ? "Getting through and giving up are both sound; hiding the failure is not." : reason;
  if (reason.empty()) scenario.expect.outcomes.clear();
  if (fault.role == Role::crash) scenario.tags.emplace_back("crash");
  if (target.traits.is_bytes) scenario.tags.emplace_back("tcp");
  if (target.traits.is_grpc) scenario.tags.emplace_back("grpc");
  if (fault.needs == &RequestTraits::is_http2) scenario.tags.emplace_back("http2");
  // Each attempt on a dead connection takes its whole timeout.
  scenario.patient = scenario.patient || fault.role == Role::stall;
  if (fault.role == Role::hint) scenario.tags.emplace_back("hint");
  if (fault.role == Role::hang && every_time) {
    // Ten attempts of ten minutes are a policy, and no hang.
    scenario.patient = true;
    if (target.shows_schedule) scenario.tags.emplace_back("timeout");
  }
  if (fault.role == Role::outage && every_time && target.shows_schedule) {
    scenario.tags.emplace_back("schedule");
    scenario.repeat = target.optional ? 1 : clients_for_jitter;
    scenario.expect.policy.retry.jitter = ExpectedJitter{ExpectedJitter::Kind::some};
  }
  return scenario;
}

}  // namespace

std::vector<Scenario> aimed_scenarios(const Scenario& healthy, const Targets& targets, bool only_request) {
  std::vector<Scenario> scenarios;
  std::set<std::string> stems;
  for (const Target& target : targets.chosen) {
    const std::string stem = file_stem(target, stems);
    for (const RequestFault& fault : request_faults()) {
      for (const bool every_time : {false, true}) {
        if (is_played(fault, target, every_time) && !(only_request && is_in_files(fault, every_time)))
          scenarios.push_back(aimed_scenario(healthy, target, stem, fault, every_time));
      }
    }
  }
  return scenarios;
}

}  // namespace brownout
