#include "harness/subjects/service/service_call.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/base/json_path.hpp"
#include "core/base/strings.hpp"
#include "core/base/text.hpp"

namespace brownout {

using namespace std::chrono_literals;

ServiceCall::ServiceCall(const ServiceSpec& spec, SubjectContext& context, const ServiceProcess& service,
                         int number, const Lookup& lookup, std::optional<Request>& last_poll,
                         Subject::Done done)
    : spec_(spec),
      context_(context),
      service_(service),
      lookup_(lookup),
      last_poll_(last_poll),
      done_(std::move(done)),
      sender_(spec, context, service, number, lookup, [this] { requests_ended(); }) {}

void ServiceCall::service_settled() {
  sender_.service_settled();
  if (asking_) asking_->service_settled();
}

void ServiceCall::stop() {
  is_stopped_ = true;
  if (!poll_) return sender_.stop();
  asking_.reset();
  next_step_.set(context_.clock.now(), [this] { conclude(false, "no reply came"); });
}

void ServiceCall::requests_ended() {
  const auto results = sender_.results();
  const auto failed = std::ranges::find_if(results, [&](const auto* one) { return !sender_.worked(*one); });
  const Asking::Result& deciding = failed == results.end() ? *results.back() : **failed;
  status_ = deciding.status();
  const auto detail = fmt::format("HTTP {}", status_);
  if (!deciding.problem.empty()) return conclude(false, deciding.problem, deciding.ending);
  if (failed != results.end() && status_ / 100 == 2)
    return conclude(false, detail + ", with a text of `failed_when`");
  if (failed != results.end() || !spec_.poll || is_stopped_) return conclude(failed == results.end(), detail);
  if (const auto target = poll_target(*deciding.answer)) {
    poll_ = request_to(spec_, {.request = {spec_.poll->method}}, lookup_);
    poll_->head.target = *target;
    last_poll_ = poll_;
    return poll_later();
  }
  if (const auto end = end_told_in(*deciding.answer))
    return conclude(std::ranges::count(spec_.succeeded_when, *end) > 0, detail);
  throw SubjectError(
      fmt::format("`poll` ({}) needs a part of the reply to `call` that is not there. The reply was {}: {}",
                  spec_.poll->target, status_, clip(deciding.answer->body.text(), 500)));
}

/// Nothing if the reply lacks a part of it.
std::optional<std::string> ServiceCall::poll_target(const Asking::Answer& answer) const {
  const auto document = parse_json(answer.body.result().value_or(""));
  const std::string& pattern = spec_.poll->target;
  bool is_whole = true;
  const Lookup lookup = [&](std::string_view name) -> std::optional<std::string> {
    constexpr std::string_view in_reply = "reply.";
    constexpr std::string_view in_header = "reply.header.";
    if (!name.starts_with(in_reply)) return lookup_(name);
    const auto* field = document ? find_field(*document, name.substr(in_reply.size())) : nullptr;
    const auto header = name.starts_with(in_header)
                            ? find_header(answer.head.headers, name.substr(in_header.size()))
                            : std::nullopt;
    const std::string value = field && !field->is_null() ? as_text(*field) : std::string(header.value_or(""));
    is_whole = is_whole && !value.empty();
    // A link is followed at the service itself, whichever host it names.
    const bool is_link = pattern.starts_with(fmt::format("{{{{{}}}}}", name));
    return is_link ? escape(origin_form(value), Escaping::header) : escape(value, Escaping::url);
  };
  const std::string target = expand(pattern, lookup);
  return is_whole ? std::optional(target) : std::nullopt;
}

/// The text by which it says that the work has succeeded or failed. Nothing while it says neither.
std::optional<std::string> ServiceCall::end_told_in(const Asking::Answer& answer) const {
  const auto longest_in = [&](const std::vector<std::string>& texts) {
    std::string longest;
    for (const std::string& text : texts) {
      if (answer.body.has(text) && text.size() > longest.size()) longest = text;
    }
    return longest;
  };
  std::string good = longest_in(spec_.succeeded_when);
  std::string bad = longest_in(spec_.failed_when);
  if (good.empty() && bad.empty()) return std::nullopt;
  // "unsuccessful" holds "successful".
  if (good.find(bad) != std::string::npos) return good;
  if (bad.find(good) != std::string::npos) return bad;
  throw SubjectError(fmt::format(
      R"(a reply holds both `succeeded_when` and `failed_when`. Make them longer, as in '"state":"done"'. It was: {})",
      clip(answer.body.text(), 500)));
}

void ServiceCall::poll_ended(Asking::Result result) {
  asking_.reset();
  if (result.answer) polled_ = std::move(result.answer);
  if (!result.problem.empty()) return conclude(false, result.problem, result.ending);
  // One error may be the poll's own, and say nothing of the work.
  const bool is_error = polled_->head.status >= 500;
  const bool is_sure = std::exchange(last_poll_was_an_error_, is_error) || !is_error;
  const auto end = is_sure ? end_told_in(*polled_) : std::nullopt;
  if (!end) return poll_later();
  conclude(std::ranges::count(spec_.succeeded_when, *end) > 0,
           fmt::format(R"(HTTP {}, then "{}")", status_, *end));
}

/// Ever more rarely, but once just before each limit, so that work which ended in time is seen to.
void ServiceCall::poll_later() {
  const Duration passed = context_.clock.now() - start_;
  Duration next = passed + std::clamp<Duration>(passed / 4, 10ms, 30s);
  for (const Duration limit : context_.call_limits) {
    if (limit - 10ms > passed) next = std::min(next, limit - 10ms);
  }
  next_step_.set(start_ + next, [this] {
    asking_.emplace(context_, service_, *poll_, texts_sought(spec_, context_), true,
                    [this](Asking::Result result) { poll_ended(std::move(result)); });
  });
}

void ServiceCall::conclude(bool succeeded, std::string detail, CallEnding ending) {
  Call call{.ending = ending, .detail = std::move(detail), .status = status_, .polled = poll_.has_value()};
  std::vector<const Asking::Answer*> answers;
  for (const Asking::Result* result : sender_.results()) {
    if (result->answer) answers.push_back(&*result->answer);
  }
  if (polled_) answers.push_back(&*polled_);
  bool is_degraded = false;
  for (const Asking::Answer* answer : answers) {
    call.output.append(call.output.empty() ? "" : "\n").append(answer->body.text());
    for (const std::string& text : answer->body.found()) add_once(call.found, text);
    call.printed = answer->body.printed();
    is_degraded = is_degraded || answer->body.has_any(spec_.program.degraded_when);
  }
  const auto& log = sender_.log();
  if (log.size() > 1 || log.front().was_dropped || log.front().was_abandoned) call.requests = log;
  call.accepted = succeeded && call.status == 202 && !spec_.poll;
  if (succeeded) call.outcome = is_degraded ? Outcome::degraded : Outcome::success;
  // The service has claimed nothing, and may finish the work or drop it.
  if (ending == CallEnding::hung_up) call.outcome = Outcome::degraded;
  const auto done = std::move(done_);
  done(std::move(call));
}

}  // namespace brownout
