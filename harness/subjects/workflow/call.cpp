#include "harness/subjects/workflow/call.hpp"

#include <ranges>

#include <brownout/resilience.hpp>
#include <brownout/resilience/asio.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/json_path.hpp"
#include "harness/process/output.hpp"
#include "harness/subjects/workflow/replies.hpp"
#include "harness/subjects/workflow/requests.hpp"

// No lambda or aggregate stands inside a co_await statement here: g++ 12 would destroy it twice.
namespace brownout {

namespace rs = resilience;

namespace {

bool is_rejection(const rs::Error& error) {
  return error.kind == rs::ErrorKind::permanent && !error.maybe_applied;
}

/// The result of the step whose name starts `path`, or a field of it. A name may itself hold dots.
const boost::json::value* find_result(const boost::json::object& results, std::string_view path) {
  if (const boost::json::value* whole = results.if_contains(path)) return whole;
  for (auto dot = path.rfind('.'); dot != std::string_view::npos && dot > 0; dot = path.rfind('.', dot - 1)) {
    if (const auto* result = results.if_contains(path.substr(0, dot)))
      return find_field(*result, path.substr(dot + 1));
  }
  return nullptr;
}

}  // namespace

WorkflowCall::WorkflowCall(const WorkflowPlan& plan, SubjectContext& context, TlsContext trust, int number,
                           std::size_t lane)
    : plan_(plan),
      subject_(context),
      trust_(std::move(trust)),
      number_(number),
      lane_(lane),
      loop_(context.clock, context.network) {
  context_ = {.clock = &loop_,
              .random = rs::seeded_random(mix(mix(context.seed, digest("workflow")), number)),
              .sink = [this](const rs::Event& event) { record(event); },
              .labels = {{"call", std::to_string(number)}}};
}

void WorkflowCall::start(std::function<void()> ended) { loop_.spawn(run(std::move(ended))); }

Call WorkflowCall::take_result() {
  Output output(subject_.search_texts);
  output.add(as_json(results_));
  result_.output = output.text();
  result_.printed = {output.result()};
  result_.found = output.found();
  return std::move(result_);
}

boost::asio::awaitable<void> WorkflowCall::run(std::function<void()> ended) {
  rs::Pipeline<WorkflowCall, rs::Asio> pipeline;
  for (const PlannedStep& step : plan_.steps) {
    const rs::Operation work{
        effect_of(*step.providers.front().route.spec),
        [&step](WorkflowCall& call, const rs::Attempt& attempt) { return call.run_step(step, attempt); }};
    const rs::Policy once = rs::Policy::once(step.spec->name);
    step.spec->optional ? pipeline.optional(once, work) : pipeline.required(once, work);
  }
  const rs::PipelineReport report = co_await pipeline.run(*this, context_);
  if (report.ok()) {
    result_.outcome = remarks_.empty() ? Outcome::success : Outcome::degraded;
    result_.detail = fmt::format("{}", fmt::join(remarks_, "; "));
  } else {
    const rs::Error error = co_await undo_down_to(0, *report.error);
    result_.detail = describe(error);
  }
  ended();
}

WorkflowCall::Task<void> WorkflowCall::run_step(const PlannedStep& step, const rs::Attempt& attempt) {
  const StepSpec& spec = *step.spec;
  auto provider = step.providers.begin();
  const auto through = [this, &step](const Provider& chosen) {
    return rs::Operation{effect_of(*chosen.route.spec), [this, &step, &chosen](const rs::Attempt& level) {
                           return provide(step, chosen, level.context());
                         }};
  };
  rs::Fallback<Json, rs::Asio> chain(rs::Policy::once(provider->route.spec->name), through(*provider));
  for (const FallbackSpec& fallback : spec.fallbacks) {
    if (const auto* cache = std::get_if<CacheFallback>(&fallback)) {
      chain.cache(plan_.cache, cache_key(step), cache->max_age);
    } else if (const auto* fixed = std::get_if<JsonFallback>(&fallback)) {
      chain.fixed([fixed, others = lookup(false)](const rs::Error& error) {
        const auto value_of = [&](std::string_view name) {
          return name == "error" ? error.message : others(name);
        };
        return parse_json(expand(fixed->json, value_of, Escaping::json)).value();
      });
    } else {
      ++provider;
      chain.provider(rs::Policy::once(provider->route.spec->name), through(*provider));
    }
  }
  rs::Context context = attempt.context();
  context.labels.emplace_back("step", spec.name);
  rs::Result<rs::Answer<Json>> result = co_await chain.run(std::move(context));
  if (!result) {
    results_[spec.name].emplace_object()["error"] = describe(result.error());
    remarks_.push_back(fmt::format("went on without {}", spec.name));
    co_return std::move(result).error();
  }
  rs::Answer<Json> answer = std::move(result).value();
  if (answer.degraded()) {
    remarks_.push_back(
        fmt::format("{} fell back on {} ({})", spec.name, answer.source, describe(answer.errors.front())));
  }
  results_[spec.name] = std::move(answer.value);
  co_return rs::Result<void>();
}

WorkflowCall::Task<WorkflowCall::Json> WorkflowCall::provide(const PlannedStep& step,
                                                             const Provider& provider, rs::Context context) {
  const StepSpec& spec = *step.spec;
  const std::size_t writes_before = writes_.size();
  const auto place = &provider - step.providers.data();
  if (place > 0) context.key += fmt::format("-f{}", place);
  // Its writes are undone here, so only its error can say what is left of them.
  context.inherited.enclosure = {};
  if (spec.policy.deadline) {
    context.deadline = rs::later(loop_.now(), *spec.policy.deadline);
    context.inherited.policy_deadline = context.deadline;
  }
  Task<Json> task =
      spec.reflect && place == 0
          ? reflect(step, provider, context)
          : ask(spec, provider, step_request(spec, *provider.route.spec, lookup(true), "", context.key),
                context);
  rs::Result<Json> result = co_await std::move(task);
  if (result) co_return result;
  // Before anything stands in for it, since a write that failed may still have happened.
  rs::Error error = co_await undo_down_to(writes_before, result.error());
  // An undo that fails keeps the fallback routes out only if there may be something to undo.
  error.maybe_applied = result.error().maybe_applied;
  if (provider.undo && error.failed_undos.empty()) error.maybe_applied = error.unrepeatable = false;
  co_return error;
}

WorkflowCall::Task<WorkflowCall::Json> WorkflowCall::reflect(const PlannedStep& step,
                                                             const Provider& provider, rs::Context context) {
  const StepSpec& spec = *step.spec;
  const std::vector<std::string>& corrections = spec.reflect->with;
  const RouteSpec& route = *provider.route.spec;
  // The tool's argument is how many corrections have been made.
  const auto call_tool = [&](std::size_t made, const rs::Attempt& turn) {
    Request request =
        step_request(spec, route, lookup(true), made == 0 ? "" : corrections[made - 1], turn.key());
    return ask(spec, provider, std::move(request), turn.context());
  };
  const auto correct = [&](const rs::Guidance&, std::size_t made) {
    return made < corrections.size() ? std::optional(made + 1) : std::nullopt;
  };
  const rs::ReflectingTool<std::size_t, Json, rs::Asio> tool(
      rs::Policy::once(spec.name), rs::Operation{effect_of(route), call_tool}, correct);
  rs::Result<rs::Reflected<Json>> result =
      co_await tool.run(step.reflector.for_invocation(), 0, std::move(context));
  if (!result) co_return std::move(result).error();
  co_return *std::move(result).value().value;
}

WorkflowCall::Task<WorkflowCall::Json> WorkflowCall::ask(const StepSpec& step, const Provider& provider,
                                                         Request request, rs::Context context) {
  const RouteSpec& route = *provider.route.spec;
  const std::string key(find_header(request.head.headers, "Idempotency-Key").value_or(""));
  Write& write = writes_.emplace_back(Write{&step, provider.undo ? &*provider.undo : nullptr, key});
  context.key = key;
  context.inputs = shown_in_log(request);
  const rs::Operation try_once{effect_of(route), [&] { return attempt(step, route, request, write); }};
  rs::Result<Json> result = co_await rs::async_run(provider.route.policy, try_once, std::move(context));
  co_return result;
}

WorkflowCall::Task<WorkflowCall::Json> WorkflowCall::attempt(const StepSpec& step, const RouteSpec& route,
                                                             const Request& request, Write& write) {
  rs::Result<Reply> reply = co_await send(route, request);
  if (!reply) {
    write.in_doubt = write.in_doubt || reply.error().maybe_applied;
    co_return std::move(reply).error();
  }
  std::optional<rs::Error> refusal = status_error(reply.value(), loop_.date());
  write.in_doubt = write.in_doubt || !refusal || !is_rejection(*refusal);
  if (refusal) co_return std::move(*refusal);
  rs::Result<Json> content = content_of(reply.value(), route, is_proxied(route));
  if (!content) co_return content;
  if (write.id.empty()) write.id = id_of(content.value(), route, is_proxied(route));
  if (auto error = content_error(content.value(), step)) co_return std::move(*error);
  co_return content;
}

boost::asio::awaitable<rs::Error> WorkflowCall::undo_down_to(std::size_t kept, rs::Error error) {
  rs::Context context = context_;
  context.inputs = fmt::format("undo, since {} failed", error.source);
  // The undos that fail are in the error that it gives back, which the call reports.
  rs::Rollback<rs::Asio> rollback(std::move(context), [](const rs::Error&) {}, loop_.executor());
  for (const Write& write : writes_ | std::views::drop(kept)) {
    if (!write.undo || !write.in_doubt) continue;
    const RouteSpec& route = *write.undo->spec;
    const std::string& target = write.id.empty() ? write.key : write.id;
    Request request = undo_request(*write.step, route, lookup(false), target, write.key + "-undo");
    rollback.add(write.undo->policy,
                 [this, &route, request = std::move(request)] { return attempt_undo(route, request); });
  }
  writes_.resize(kept);
  return rollback.run(std::move(error));
}

WorkflowCall::Task<void> WorkflowCall::attempt_undo(const RouteSpec& route, const Request& request) {
  rs::Result<Reply> reply = co_await send(route, request);
  if (!reply) co_return std::move(reply).error();
  // A 404 says that there was nothing to undo.
  if (reply.value().status == 404) co_return rs::Result<void>();
  if (auto error = status_error(reply.value(), loop_.date())) co_return std::move(*error);
  const auto content = content_of(reply.value(), route, is_proxied(route));
  if (!content) co_return content.error();
  co_return rs::Result<void>();
}

WorkflowCall::Task<Reply> WorkflowCall::send(const RouteSpec& route, const Request& request) {
  const Origin origin = parse_origin(subject_.upstreams.url(lane_, route.upstream)).value();
  rs::Result<Reply> reply = co_await loop_.send(origin, trust_, request);
  co_return reply;
}

/// A `strict` lookup fails the step rather than send a request with a hole in it.
Lookup WorkflowCall::lookup(bool strict) const {
  return [this, strict](std::string_view name) -> std::optional<std::string> {
    constexpr std::string_view prefix = "step.";
    if (!name.starts_with(prefix)) return subject_.upstreams.value_of(lane_, number_, name);
    if (const Json* value = find_result(results_, name.substr(prefix.size()))) return as_text(*value);
    if (strict)
      throw rs::Failure(rs::Error::permanent("missing_value", fmt::format("{{{{{}}}}} has no value", name)));
    return std::nullopt;
  };
}

std::string WorkflowCall::cache_key(const PlannedStep& step) const {
  const RouteSpec& route = *step.providers.front().route.spec;
  const Request request = step_request(*step.spec, route, lookup(false), "", "");
  std::string key = fmt::format("{} {}\n", route.name, request.head.target);
  append_headers(key, request.head.headers);
  return key + request.body;
}

void WorkflowCall::record(const rs::Event& event) {
  constexpr std::size_t most_events = 1000;
  // A step or a fallback level is an attempt to the library too. Only requests have inputs.
  if (event.component == "attempt" && event.inputs.empty()) return;
  if (result_.log.size() < most_events) result_.log.push_back(to_json(event));
}

}  // namespace brownout
