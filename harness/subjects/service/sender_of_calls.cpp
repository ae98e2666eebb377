#include "harness/subjects/service/sender_of_calls.hpp"

#include <algorithm>
#include <ranges>

#include "core/base/strings.hpp"
#include "mocks/faults/fault.hpp"

namespace brownout {

using namespace std::chrono_literals;

Request request_to(const ServiceSpec& service, const CallSpec& call, const Lookup& lookup) {
  Request request{.head = {.method = call.request.method, .target = expand(call.request.target, lookup)},
                  .body = expand(call.body, lookup, call.is_json ? Escaping::json : Escaping::text)};
  if (call.is_json) set_header(request.head.headers, "Content-Type", "application/json");
  for (const Pairs* headers : {&service.headers, &call.headers}) {
    for (const auto& [name, value] : *headers)
      set_header(request.head.headers, name, expand(value, lookup, Escaping::header));
  }
  return request;
}

std::vector<std::string> texts_sought(const ServiceSpec& service, const SubjectContext& context) {
  std::vector<std::string> texts = context.search_texts;
  for (const auto* more : {&service.program.degraded_when, &service.succeeded_when, &service.failed_when})
    texts.insert(texts.end(), more->begin(), more->end());
  return texts;
}

SenderOfCalls::SenderOfCalls(const ServiceSpec& spec, SubjectContext& context, const ServiceProcess& service,
                             int call, Lookup lookup, std::function<void()> done)
    : spec_(spec),
      context_(context),
      service_(service),
      call_(call),
      lookup_(std::move(lookup)),
      done_(std::move(done)) {
  for (std::size_t place = 0; place < spec.calls.size(); ++place) unsent_.push_back({place});
  send_next();
}

void SenderOfCalls::service_settled() {
  for (auto& asking : in_flight_) asking->service_settled();
}

void SenderOfCalls::stop() {
  is_stopped_ = true;
  unsent_.clear();
  next_step_.cancel();
  if (in_flight_.empty()) next_step_.set(context_.clock.now(), [this] { send_next(); });
  for (auto& asking : in_flight_) asking->give_up("no reply came", CallEnding::finished);
}

bool SenderOfCalls::worked(const Asking::Result& result) const {
  // With `poll`, those texts are for the end of the work.
  return result.problem.empty() && result.status() / 100 == 2 &&
         (spec_.poll || !result.answer->body.has_any(spec_.failed_when));
}

std::vector<const Asking::Result*> SenderOfCalls::results() const {
  std::vector<const Asking::Result*> all;
  for (const auto& result : results_) {
    if (result) all.push_back(&*result);
  }
  return all;
}

/// A wait of brownout's own choosing is short where it has to be sat out.
Duration SenderOfCalls::bearable(Duration pause) const {
  return context_.skips_time ? pause : std::min<Duration>(pause, 2s);
}

void SenderOfCalls::send_next() {
  if (unsent_.empty()) return std::exchange(done_, nullptr)();
  Item item = std::move(unsent_.front());
  unsent_.pop_front();
  if (item.pause > Duration::zero()) {
    return next_step_.set(context_.clock.now() + item.pause, [this, item] {
      // The service's requests for it are no retries of its own.
      if (item.failures > 0) context_.upstreams.repeat_call(call_);
      send(item);
    });
  }
  const bool is_fresh = std::exchange(item.is_fresh, false);
  const FaultRule* rule =
      is_fresh ? context_.upstreams.fault_for_call(spec_.calls[item.call].name, call_) : nullptr;
  rule ? meet_fault(item, *rule) : send(item);
}

void SenderOfCalls::meet_fault(const Item& item, const FaultRule& rule) {
  const CallFault how = *rule.fault->on_call();
  Item struck = item;
  struck.fault = rule.kind;
  if (how.kind == CallFault::Kind::hang_up) {
    send(item);
    return wait_to_hang_up(rule, context_.clock.now());
  }
  if (how.kind == CallFault::Kind::reorder && (unsent_.empty() || !unsent_.front().is_fresh))
    return send(item);
  context_.upstreams.call_met(rule);
  if (how.kind == CallFault::Kind::reorder) {
    unsent_.insert(unsent_.begin() + 1, struck);
    return send_next();
  }
  send(item);
  if (how.is_concurrent) return send(struck);
  struck.pause = rule.is_aimed ? bearable(rule.delay) : rule.delay;
  unsent_.insert(rule.delay > Duration::zero() ? unsent_.end() : unsent_.begin(), struck);
}

/// Unless it is told when, the caller leaves once the service is waiting for an upstream, or after a second.
void SenderOfCalls::wait_to_hang_up(const FaultRule& rule, Duration sent) {
  constexpr Duration tick = 25ms;
  const bool is_timed = rule.delay > Duration::zero();
  next_step_.set(is_timed ? sent + rule.delay : context_.clock.now() + tick, [=, this, &rule] {
    const Duration now = context_.clock.now();
    auto since_sent = context_.upstreams.history().exchanges | std::views::reverse |
                      std::views::take_while([&](const Exchange& one) { return one.start >= sent; });
    const bool waits = std::ranges::any_of(since_sent, [&](const Exchange& one) {
      return one.ending == Ending::open && !one.detail.may_leave && now - one.start >= tick;
    });
    if (!is_timed && !waits && now - sent < 1s) return wait_to_hang_up(rule, sent);
    context_.upstreams.call_met(rule);
    in_flight_.front()->give_up("its caller hung up", CallEnding::hung_up);
  });
}

void SenderOfCalls::send(const Item& item) {
  const CallSpec& call = spec_.calls[item.call];
  const CallRequest entry{.name = call.name, .start = context_.clock.now(), .fault = item.fault};
  const auto place = in_flight_.emplace(in_flight_.end());
  place->emplace(context_, service_, request_to(spec_, call, lookup_), texts_sought(spec_, context_), false,
                 [this, place, item, entry](Asking::Result result) {
                   in_flight_.erase(place);
                   delivered(item, entry, std::move(result));
                 });
}

void SenderOfCalls::delivered(const Item& item, CallRequest entry, Asking::Result result) {
  constexpr std::array<Duration, 3> pauses{5s, 30s, 2min};
  entry.end = context_.clock.now();
  entry.status = result.status();
  entry.was_dropped = result.was_dropped;
  entry.was_abandoned = result.ending == CallEnding::hung_up;
  if (entry.was_abandoned) entry.fault = "hang_up";
  log_.push_back(std::move(entry));
  auto& best = results_[item.call];
  if (!best || !worked(*best)) best = std::move(result);
  if (!in_flight_.empty()) return;
  next_step_.cancel();
  const bool is_over = service_.end() || is_stopped_;
  if (is_over) unsent_.clear();
  if (!is_over && !worked(*best) && spec_.calls[item.call].is_at_least_once &&
      std::cmp_less(item.failures, pauses.size()) && std::ranges::count(unsent_, item.call, &Item::call) == 0)
    unsent_.push_back({item.call, "", bearable(pauses.at(item.failures)), item.failures + 1, false});
  send_next();
}

}  // namespace brownout
