#include "harness/subjects/service/asking.hpp"

namespace brownout {

using namespace std::chrono_literals;

Asking::Asking(SubjectContext& context, const ServiceProcess& service, Request request,
               std::vector<std::string> search_texts, bool is_poll, std::function<void(Result)> done)
    : context_(context),
      service_(service),
      request_(std::move(request)),
      search_texts_(std::move(search_texts)),
      is_poll_(is_poll),
      done_(std::move(done)) {
  if (!is_poll_) context_.upstreams.count_waiting_callers(1);
  ask_at(context_.clock.now());
}

Asking::~Asking() {
  if (!is_poll_) context_.upstreams.count_waiting_callers(-1);
}

void Asking::ask_at(Duration moment) {
  next_step_.set(moment, [this] { ask(); });
}

void Asking::ask() {
  waits_for_service_ = service_.is_unsettled();
  if (waits_for_service_) return;
  if (const auto& end = service_.end()) {
    // What it did with a call that it never got, or with work that it had accepted, is not known.
    const bool had_its_chance = was_sent_ && !is_poll_;
    return finish(end->detail, end->ending == CallEnding::terminated && !had_its_chance ? CallEnding::killed
                                                                                        : end->ending);
  }
  was_sent_ = true;
  crashes_when_asked_ = service_.crashes();
  result_.answer = {Output(search_texts_)};
  // A poll that hangs must not hide the end of the work.
  if (is_poll_) ask_at(context_.clock.now() + 30s);
  fetch_.emplace(context_.network, service_.origin(), nullptr, request_,
                 Fetch::Handlers{[this](Head& head) { result_.answer->head = std::move(head); },
                                 [this](std::string_view piece) { result_.answer->body.add(piece); },
                                 [this](FetchError error, std::string_view why) {
                                   error == FetchError::none ? answered() : unanswered(std::string(why));
                                 }});
}

void Asking::service_settled() {
  if (std::exchange(waits_for_service_, false)) ask_at(context_.clock.now());
}

void Asking::give_up(std::string problem, CallEnding ending) {
  fetch_.reset();
  waits_for_service_ = false;
  next_step_.set(context_.clock.now(),
                 [this, problem = std::move(problem), ending] { finish(problem, ending); });
}

void Asking::answered() {
  constexpr int conflict = 409;
  // That is how a service says that it has this call from before its crash, and not how that ended.
  if (is_poll_ || result_.status() != conflict || service_.crashes() == crashes_at_start_) return finish("");
  if (++conflicts_ > most_restarts)
    return finish("HTTP 409 when the call was made again", CallEnding::killed);
  ask_at(context_.clock.now() + 1s);
}

void Asking::unanswered(const std::string& problem) {
  result_.answer->head = {};
  result_.was_dropped = result_.was_dropped || service_.has_time_to_stop();
  const auto is_the_services_end = [this] {
    return service_.end() || service_.is_unsettled() || service_.crashes() != crashes_when_asked_;
  };
  // A service that has died closes its connections a moment before its end is reported.
  next_step_.set(context_.clock.now() + (is_the_services_end() ? 0ms : 250ms),
                 [=, this] { is_the_services_end() || is_poll_ ? ask() : finish(problem); });
}

void Asking::finish(std::string problem, CallEnding ending) {
  result_.problem = std::move(problem);
  result_.ending = ending;
  const auto done = std::move(done_);
  done(std::move(result_));
}

}  // namespace brownout
