#include "harness/subjects/service/service_call.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/base/json_path.hpp"
#include "core/base/strings.hpp"
#include "core/base/text.hpp"

namespace brownout {

using namespace std::chrono_literals;

ServiceCall::ServiceCall(const ServiceSpec& spec, SubjectContext& context, const ServiceProcess& service,
                         Lookup lookup, Subject::Done done)
    : spec_(spec),
      context_(context),
      service_(service),
      lookup_(std::move(lookup)),
      done_(std::move(done)),
      start_(context.clock.now()),
      next_step_(context.clock),
      request_(request_of(spec.call, expand(spec.call.target, lookup_))),
      crashes_at_start_(service.crashes()) {
  request_.body = expand(spec.json.value_or(""), lookup_, Escaping::json);
  if (spec.json && !find_header(request_.head.headers, "Content-Type"))
    request_.head.headers.emplace_back("Content-Type", "application/json");
  ask_at(start_);
}

Request ServiceCall::request_of(const ServiceRequest& request, std::string target) const {
  Request made{.head = {.method = request.method, .target = std::move(target)}};
  for (const auto& [name, value] : spec_.headers)
    set_header(made.head.headers, name, expand(value, lookup_, Escaping::header));
  return made;
}

void ServiceCall::ask_at(Duration moment) {
  next_step_.set(moment, [this] { ask(); });
}

void ServiceCall::ask() {
  waits_for_service_ = service_.is_unsettled();
  if (waits_for_service_) return;
  if (const auto& end = service_.end()) {
    // What it did with a call that it never got, or with work that it had accepted, is not known.
    const bool had_its_chance = was_sent_ && !accepted_;
    return conclude(
        false, end->detail,
        end->ending == CallEnding::terminated && !had_its_chance ? CallEnding::killed : end->ending);
  }
  was_sent_ = true;
  crashes_when_asked_ = service_.crashes();
  auto search_texts = context_.search_texts;
  search_texts.push_back(spec_.program.degraded_when);
  if (spec_.poll)
    search_texts.insert(search_texts.end(), {spec_.poll->succeeded_when, spec_.poll->failed_when});
  answer_ = {Output(std::move(search_texts))};
  // A poll that hangs must not hide the end of the work.
  if (accepted_) ask_at(context_.clock.now() + 30s);
  fetch_.emplace(context_.network, service_.origin(), nullptr, request_,
                 Fetch::Handlers{[this](Head& head) { answer_->head = std::move(head); },
                                 [this](std::string_view piece) { answer_->body.add(piece); },
                                 [this](FetchError error, std::string_view why) {
                                   if (error != FetchError::none) return unanswered(std::string(why));
                                   accepted_ ? poll_answered() : call_answered();
                                 }});
}

void ServiceCall::service_settled() {
  if (std::exchange(waits_for_service_, false)) ask_at(context_.clock.now());
}

void ServiceCall::stop() {
  fetch_.reset();
  waits_for_service_ = false;
  next_step_.set(context_.clock.now(), [this] { conclude(false, "no reply came"); });
}

void ServiceCall::unanswered(const std::string& problem) {
  answer_->head = {};
  const auto is_the_services_end = [this] {
    return service_.end() || service_.is_unsettled() || service_.crashes() != crashes_when_asked_;
  };
  // A service that has died closes its connections a moment before its end is reported.
  next_step_.set(context_.clock.now() + (is_the_services_end() ? 0ms : 250ms),
                 [=, this] { is_the_services_end() || accepted_ ? ask() : conclude(false, problem); });
}

void ServiceCall::call_answered() {
  const int status = answer_->head.status;
  const auto detail = fmt::format("HTTP {}", status);
  // That is how a service says that it has this call from before its crash, and not how that ended.
  if (status == 409 && service_.crashes() != crashes_at_start_) {
    if (++conflicts_ > most_restarts)
      return conclude(false, detail + " when the call was made again", CallEnding::killed);
    return ask_at(context_.clock.now() + 1s);
  }
  if (status / 100 != 2 || !spec_.poll) return conclude(status / 100 == 2, detail);
  if (const auto target = poll_target()) {
    request_ = request_of(spec_.poll->request, *target);
    accepted_ = std::exchange(answer_, std::nullopt);
    return poll_later();
  }
  if (const auto succeeded = says_it_succeeded(*answer_)) return conclude(*succeeded, detail);
  throw SubjectError(
      fmt::format("`poll` ({}) needs a part of the reply to `call` that is not there. The reply was {}: {}",
                  spec_.poll->request.target, status, clip(answer_->body.text(), 500)));
}

/// Nothing if the reply lacks a part of it.
std::optional<std::string> ServiceCall::poll_target() const {
  const auto document = parse_json(answer_->body.result().value_or(""));
  const std::string& pattern = spec_.poll->request.target;
  bool is_whole = true;
  const Lookup lookup = [&](std::string_view name) -> std::optional<std::string> {
    constexpr std::string_view in_reply = "reply.";
    constexpr std::string_view in_header = "reply.header.";
    if (!name.starts_with(in_reply)) return lookup_(name);
    const auto* field = document ? find_field(*document, name.substr(in_reply.size())) : nullptr;
    const auto header = name.starts_with(in_header)
                            ? find_header(answer_->head.headers, name.substr(in_header.size()))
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

/// Nothing while it says neither.
std::optional<bool> ServiceCall::says_it_succeeded(const Answer& answer) const {
  const std::string& good = spec_.poll->succeeded_when;
  const std::string& bad = spec_.poll->failed_when;
  if (!answer.body.has(good) && !answer.body.has(bad)) return std::nullopt;
  // "unsuccessful" holds "successful".
  if (!answer.body.has(bad) || (answer.body.has(good) && good.find(bad) != std::string::npos)) return true;
  if (!answer.body.has(good) || bad.find(good) != std::string::npos) return false;
  throw SubjectError(fmt::format(
      R"(a reply holds both `succeeded_when` and `failed_when`. Make them longer, as in '"state":"done"'. It was: {})",
      clip(answer.body.text(), 500)));
}

void ServiceCall::poll_answered() {
  // One error may be the poll's own, and say nothing of the work.
  const bool is_error = answer_->head.status >= 500;
  const bool is_sure = std::exchange(last_poll_was_an_error_, is_error) || !is_error;
  const auto succeeded = is_sure ? says_it_succeeded(*answer_) : std::nullopt;
  if (!succeeded) return poll_later();
  conclude(*succeeded, fmt::format(R"(HTTP {}, then "{}")", accepted_->head.status,
                                   *succeeded ? spec_.poll->succeeded_when : spec_.poll->failed_when));
}

/// Ever more rarely, but once just before each limit, so that work which ended in time is seen to.
void ServiceCall::poll_later() {
  const Duration passed = context_.clock.now() - start_;
  Duration next = passed + std::clamp<Duration>(passed / 4, 10ms, 30s);
  for (const Duration limit : context_.call_limits) {
    if (limit - 10ms > passed) next = std::min(next, limit - 10ms);
  }
  ask_at(start_ + next);
}

void ServiceCall::conclude(bool succeeded, std::string detail, CallEnding ending) {
  Call call{.ending = ending,
            .detail = std::move(detail),
            .crashes = service_.crashes() - crashes_at_start_,
            .polled = accepted_.has_value()};
  bool is_degraded = false;
  for (const auto* answer : {&accepted_, &answer_}) {
    if (!*answer) continue;
    const Output& body = (*answer)->body;
    if (call.status == 0) call.status = (*answer)->head.status;
    call.output.append(call.output.empty() ? "" : "\n").append(body.text());
    std::ranges::copy_if(body.found(), std::back_inserter(call.found),
                         [&](const auto& text) { return std::ranges::count(call.found, text) == 0; });
    call.printed = body.printed();
    is_degraded = is_degraded || body.has(spec_.program.degraded_when);
  }
  call.accepted = succeeded && call.status == 202 && !spec_.poll;
  if (succeeded) call.outcome = is_degraded ? Outcome::degraded : Outcome::success;
  const auto done = std::move(done_);
  done(std::move(call));
}

}  // namespace brownout
