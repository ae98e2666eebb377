#include "mocks/faults/fault.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/strings.hpp"
#include "harness/scenario/sections/sections.hpp"
#include "mocks/apis/api.hpp"
#include "mocks/limits.hpp"

namespace brownout {
namespace {

constexpr std::int64_t largest_count = 1'000'000'000;

void read_cover(Table& table, const MockSpec& mocks, const Names& names, FaultRule& rule) {
  std::set<std::size_t> upstreams;
  std::set<std::size_t> routes;
  for (std::size_t i = 0; !table.has("on") && i < mocks.upstreams.size(); ++i) upstreams.insert(i);
  if (table.has("on") && table.items("on").empty())
    table.report_error("on", "`on` names nothing", "leave it out to cover every upstream");
  for (const Node* name : table.items("on")) {
    const auto text = table.text_of(*name, "on");
    const auto target = text ? names.target(table, *text, name->span) : std::nullopt;
    if (!target) continue;
    target->route ? routes.insert(*target->route) : upstreams.insert(target->upstream);
    if (target->route && rule.fault->connect_fault() != ConnectFault::none) {
      table.report_error_at(
          name->span,
          fmt::format(R"(a "{}" fault acts before any request, so on a whole upstream)", rule.kind),
          fmt::format(R"(write "{}")", mocks.upstreams[target->upstream].name));
    }
  }
  for (std::size_t i = 0; !upstreams.empty() && i < mocks.routes.size(); ++i) {
    if (upstreams.contains(mocks.routes[i].upstream)) routes.insert(i);
  }
  rule.upstreams.assign(upstreams.begin(), upstreams.end());
  rule.routes.assign(routes.begin(), routes.end());
}

/// A fault that breaks JSON passes over other replies, unless it covers nothing else.
void narrow_to_json(const MockSpec& mocks, FaultRule& rule) {
  const auto may_be_json = [&](std::size_t index) {
    const RouteSpec& route = mocks.routes[index];
    const auto holds_json = [](const ReplySpec& spec) {
      return spec.turn || spec.events || is_json(spec.reply);
    };
    const Api* api = mocks.upstreams[route.upstream].api;
    return mocks.upstreams[route.upstream].proxy || route.batch ||
           (api && (api->has_tools() || (api->is_model() && !route.endpoint.empty()))) || route.lists ||
           route.finds || std::ranges::any_of(route.replies, holds_json);
  };
  if (std::ranges::any_of(rule.routes, may_be_json)) std::erase_if(rule.routes, std::not_fn(may_be_json));
}

/// A fault passes over the upstreams that it cannot strike, unless it names one, or covers nothing else.
void narrow_to_protocol(Table& table, const MockSpec& mocks, FaultRule& rule) {
  const bool needs_bytes = !rule.triggers.when_sent.empty() || rule.fault->needs_bytes();
  const auto is_unfit = [&](std::size_t upstream) {
    return mocks.upstreams[upstream].tcp_server ? !rule.fault->works_on_bytes() : needs_bytes;
  };
  const auto has_unfit_upstream = [&](std::size_t route) { return is_unfit(mocks.routes[route].upstream); };
  const auto unfit = std::ranges::find_if(rule.routes, has_unfit_upstream);
  if (unfit == rule.routes.end()) return;
  const UpstreamSpec& upstream = mocks.upstreams[mocks.routes[*unfit].upstream];
  std::erase_if(rule.upstreams, is_unfit);
  std::erase_if(rule.routes, has_unfit_upstream);
  if (!table.has("on") && !rule.routes.empty()) return;
  if (upstream.tcp_server) {
    return table.report_error(
        "kind", fmt::format("this fault needs HTTP, and {} is a tcp:// upstream", upstream.name),
        "use refuse, blackhole, delay, hang, reset, close, garbage or crash, without `after`; or status, "
        R"(with only a `body` or the server's own `code`, such as "40001")");
  }
  if (rule.fault->needs_bytes()) {
    return table.report_error(
        "code", fmt::format("this is the code of a database, and {} is no tcp:// upstream", upstream.name),
        "write a `status`, or a code of gRPC");
  }
  table.report_error("when_sent",
                     fmt::format("`when_sent` is for a tcp:// upstream, and {} is none", upstream.name),
                     "give the request a route with `match`, and name that in `on`");
}

/// A fault for some routes passes over the others, unless it covers none of its own.
void narrow_to_what_it_needs(Table& table, const MockSpec& mocks, FaultRule& rule) {
  std::string_view lacking;
  const auto is_unfit = [&](std::size_t route) {
    const auto lacks = rule.fault->lacks(mocks.routes[route], mocks.upstreams[mocks.routes[route].upstream]);
    if (!lacks.empty()) lacking = lacks;
    return !lacks.empty();
  };
  if (std::erase_if(rule.routes, is_unfit) > 0) {
    // One that acts on connections has no other way to name what it covers.
    std::erase_if(rule.upstreams, [&](std::size_t upstream) {
      return rule.fault->connect_fault() == ConnectFault::none ||
             std::ranges::none_of(
                 rule.routes, [&](std::size_t route) { return mocks.routes[route].upstream == upstream; });
    });
  }
  if (!lacking.empty() && rule.routes.empty())
    table.report_error("kind", fmt::format(R"(a "{}" fault needs {})", rule.kind, lacking),
                       "add one, or change `on`");
}

void refuse_keys_of_link(Table& table, const FaultRule& rule) {
  if (table.has("commit"))
    table.report_error("commit", "a slow link does not decide what is carried out",
                       "add another fault beside it");
  if (rule.fault->link().up > 0 && (rule.triggers.count == Count::chain || !rule.triggers.chains.empty())) {
    table.report_error(table.has("chain") ? "chain" : "count",
                       "an upload is slowed before its chain is known", "count by run or by call");
  }
}

void check_upstreams(Table& table, const MockSpec& mocks, const FaultRule& rule) {
  const bool needs_tls = rule.fault->symptom() == Symptom::bad_certificate;
  for (const auto route : rule.routes) {
    const UpstreamSpec& upstream = mocks.upstreams[mocks.routes[route].upstream];
    if (rule.fault->needs_api() && !upstream.api) {
      return table.report_error(
          "error", fmt::format("{} has no `api` whose error this could be", upstream.name),
          fmt::format(R"(add a key like api = "openai" to [upstream.{}], or narrow `on`)", upstream.name));
    }
    if (needs_tls && !upstream.may_use_tls()) {
      return table.report_error(
          "kind", fmt::format("{} has no certificate", upstream.name),
          fmt::format("add tls = true to [upstream.{}], or narrow `on`", upstream.name));
    }
  }
}

Triggers read_triggers(Table& table) {
  Triggers when{.count = choice_or(table, "count", {"run", "call", "chain"}, Count::run),
                .first = table.integer("first", 1, largest_count),
                .nth = table.ordinals("nth", largest_count),
                .every = table.integer("every", 1, largest_count),
                .probability = table.number("probability", 0, 1),
                .chains = table.ordinals("chain", largest_count),
                .from = table.duration("from"),
                .until = table.duration("until"),
                .from_call = table.integer("from_call", 1, 100'000),
                .when_sent = table.text("when_sent").value_or(""),
                .reused = table.flag("reused")};
  if (table.has("when_sent") && (when.when_sent.empty() || when.when_sent.size() > limits::when_sent_bytes)) {
    table.report_error("when_sent",
                       fmt::format("`when_sent` takes a text of 1 to {} bytes", limits::when_sent_bytes),
                       R"(write one like "COMMIT")");
  }
  if (when.until && *when.until <= when.from.value_or(Duration::zero())) {
    table.report_error("until", "this window is empty",
                       "`until` counts from the same moment as `from`, so it must be later");
  }
  return when;
}

void refuse_request_keys(Table& table, const FaultRule& rule) {
  for (const auto* key : {"count", "first", "nth", "every", "probability", "chain", "commit", "from_call",
                          "when_sent", "reused", "delay"}) {
    if (!table.has(key)) continue;
    table.report_error_at(
        table.find(key)->key_span(),
        fmt::format(R"(a "{}" fault sees no requests, so `{}` means nothing to it)", rule.kind, key),
        R"(give it a window, such as until = "5s")");
  }
}

/// `on` names calls, and only the triggers that count apply.
void read_fault_of_calls(Table& table, FaultRule& rule) {
  constexpr std::string_view prefix = "call.";
  for (const std::string& name : table.texts("on")) {
    if (name.starts_with(prefix)) rule.calls.push_back(name.substr(prefix.size()));
    if (name.starts_with(prefix) || name == "call") continue;
    table.report_error("on", fmt::format(R"(a "{}" fault strikes the calls of a service)", rule.kind),
                       R"(write on = "call", or "call.NAME" for one [[call]])");
  }
  if (std::ranges::count(table.texts("on"), "call") > 0) rule.calls.clear();
  for (const auto* key : {"chain", "when_sent", "reused", "commit"}) {
    if (table.has(key))
      table.report_error(key, fmt::format("`{}` is for a fault of an upstream", key), "leave this key out");
  }
  rule.delay = table.duration("delay").value_or(Duration::zero());
  if (table.has("delay") && rule.fault->on_call()->kind == CallFault::Kind::reorder)
    table.report_error("delay", "a call that changes places comes right after the next",
                       "leave this key out");
}

std::optional<Duration> read_commit(Table& table, const Fault& fault) {
  const Node* node = table.find("commit");
  const bool is_flag = node && (iequals(node->text, "true") || iequals(node->text, "false"));
  if (node && !is_flag) return table.duration("commit");
  return table.flag("commit").value_or(fault.needs() != Needs::nothing) ? std::optional(Duration::zero())
                                                                        : std::nullopt;
}

std::optional<FaultRule> read_fault(Table& table, const MockSpec& mocks, const Names& names) {
  std::vector<std::string_view> kinds;
  for (const auto& kind : fault_kinds()) kinds.push_back(kind.name);
  const auto index = table.choice("kind", kinds);
  if (!table.has("kind"))
    table.report_error("kind", "this fault has no `kind`",
                       fmt::format("add kind = one of: {}", fmt::join(kinds, ", ")));
  FaultRule rule{.place = table.node().span.place(),
                 .triggers = read_triggers(table),
                 .optional = table.flag("optional").value_or(false)};
  if (!index) {
    table.give_up();
    return std::nullopt;
  }
  rule.kind = kinds[*index];
  rule.fault = fault_kinds()[*index].make(table);
  if (rule.fault->on_call()) {
    read_fault_of_calls(table, rule);
    return rule;
  }
  rule.commit = read_commit(table, *rule.fault);
  if (rule.commit && rule.fault->symptom() == Symptom::unprocessed) {
    table.report_error("commit",
                       fmt::format(R"(a "{}" fault says that the request was not processed)", rule.kind),
                       R"(to lose a reply, use kind = "reset_stream")");
  }
  if (rule.commit && rule.fault->symptom() >= Symptom::cut_answer)
    table.report_error("commit", "a call of a model is never a write", "leave this key out");
  read_cover(table, mocks, names, rule);
  if (!rule.fault->has_own_delay()) rule.delay = table.duration("delay").value_or(Duration::zero());
  narrow_to_protocol(table, mocks, rule);
  narrow_to_what_it_needs(table, mocks, rule);
  if (rule.fault->link().is_slow()) refuse_keys_of_link(table, rule);
  if (rule.fault->needs_json()) narrow_to_json(mocks, rule);
  check_upstreams(table, mocks, rule);
  if (rule.fault->connect_fault() != ConnectFault::none) refuse_request_keys(table, rule);
  return rule;
}

}  // namespace

std::vector<FaultRule> read_faults(Table& top, const MockSpec& mocks, const Names& names) {
  Placeholders allowed = names.in_reply({});
  allowed.emplace_back("path.");
  std::vector<FaultRule> rules;
  for (const Node* entry : top.items("fault")) {
    const Node* kind = entry->find("kind");
    top.within(*entry, kind ? fmt::format(R"(a "{}" fault)", kind->text) : "a fault", [&](Table& table) {
      table.allow(&allowed);
      if (auto rule = read_fault(table, mocks, names)) rules.push_back(std::move(*rule));
    });
  }
  return rules;
}

}  // namespace brownout
