#include "harness/search/injection.hpp"

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "harness/scenario/load.hpp"
#include "harness/scenario/toml/writer.hpp"

namespace brownout {

std::uint64_t Injection::identity() const {
  const std::uint64_t request = at.content ? mix(at.content->identity, at.content->chain)
                                           : mix(digest(at.word, digest(at.on.front())), at.chain);
  return mix(mix(digest(fault->name, request), at.attempt), mix(attempts, calls));
}

std::string fault_text(const Injection& injection) {
  const FaultAddress& at = injection.at;
  std::string text = fmt::format("[[fault]]\non = {}\n{}",
                                 at.on.size() == 1 ? toml_string(at.on.front()) : toml_strings(at.on),
                                 injection.fault->keys);
  if (!at.word.empty()) text += fmt::format("when_sent = {}\n", toml_string(at.word));
  // A service may need the route in order to start.
  if (injection.calls != 0) text += "from_call = 1\n";
  if (at.chain != 0) text += fmt::format("chain = {}\n", at.chain);
  // One on every attempt needs no count: the faults above it take the earlier attempts.
  if (injection.lasts()) return text;
  return text + fmt::format("count = \"chain\"\n{} = {}\n", injection.attempts == 1 ? "nth" : "first",
                            at.attempt + injection.attempts - 1);
}

std::string request_name(const Injection& injection) {
  const FaultAddress& at = injection.at;
  std::string name = at.on.front();
  if (injection.traits.is_bytes) {
    const auto* unnamed = at.chain == 0 && injection.lasts() ? "each exchange" : "exchange";
    name = fmt::format("{} on {}", at.word.empty() ? unnamed : at.word, name.substr(0, name.find('.')));
  }
  if (at.chain > 1) name += fmt::format(" #{}", at.chain);
  return at.attempt == 1 ? name : fmt::format("retry {} of {}", at.attempt - 1, name);
}

std::string describe(const Injection& injection) {
  std::string what = fmt::format("{} {}", request_name(injection), injection.fault->phrase);
  if (injection.fault->role == CatalogueFault::Role::on_connect) return "the name of " + what;
  if (injection.fault->role == CatalogueFault::Role::on_call) return what;
  if (injection.calls != 0) return fmt::format("{} throughout {}", what, counted(injection.calls, "call"));
  return what + (!injection.lasts() ? "" : injection.at.attempt == 1 ? " every time" : " from then on");
}

std::vector<Injection> unaimed_injections(const Trace& trace, const World& world) {
  std::vector<Injection> all;
  // A service may rightly refuse to start without what it asks for then.
  const Run& run = trace.seen.run;
  for (const std::size_t upstream : trace.seen.looked_up) {
    const std::string& name = world.mocks.upstreams[upstream].name;
    const auto first = std::ranges::find(run.exchanges, name, &Exchange::upstream);
    if (first != run.exchanges.end() && first->start >= run.calls.front().start)
      all.push_back({{.on = {name}, .chain = 0}, &fault_named("unresolved"), every_attempt});
  }
  if (!world.is_service()) return all;
  for (const CallSpec& call : world.service()->calls) {
    for (const std::string_view fault : {"twice", "twice_at_once", "late_copy", "out_of_order"}) {
      if (call.is_at_least_once && (fault != "out_of_order" || &call != &world.service()->calls.back()))
        all.push_back({{.on = {"call." + call.name}, .chain = 0}, &fault_named(fault), every_attempt});
    }
  }
  return all;
}

FaultRule Planner::rule_for(Injection injection) {
  const auto& content = injection.at.content;
  if (content) {
    injection.at.word.clear();
    injection.at.chain = content->chain;
  }
  // Through the same text that a finding is written as, so that the two cannot differ.
  const std::string text = fault_text(injection);
  const std::scoped_lock lock(mutex_);
  if (!rules_.contains(text)) rules_.emplace(text, load_faults({"the catalogue", text}, mocks_).front());
  FaultRule rule = rules_.at(text);
  if (content) rule.triggers.content = content->identity;
  rule.is_aimed = true;
  return rule;
}

Plan Planner::plan_for(const Schedule& schedule) {
  constexpr Duration longest_hint = std::chrono::minutes{3};
  Plan plan = healthy_;
  for (const Injection& injection : schedule) {
    plan.faults.push_back(rule_for(injection));
    if (injection.calls != 0) plan.load.calls = injection.calls;
    // No client may fail for sitting out what the fault itself asked for.
    if (plan.time_limit && injection.fault->role == CatalogueFault::Role::hint)
      *plan.time_limit += longest_hint;
    if (plan.time_limit && injection.fault->role == CatalogueFault::Role::on_call)
      *plan.time_limit += plan.faults.back().delay;
  }
  return plan;
}

}  // namespace brownout
