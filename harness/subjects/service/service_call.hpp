#pragma once

#include <optional>
#include <string>

#include "harness/subjects/service/sender_of_calls.hpp"

namespace brownout {

/// One call of a service: its requests, and then the polls.
class ServiceCall {
 public:
  /// `done` may destroy the ServiceCall. `last_poll` is set to its poll, once that is known.
  ServiceCall(const ServiceSpec& spec, SubjectContext& context, const ServiceProcess& service, int number,
              const Lookup& lookup, std::optional<Request>& last_poll, Subject::Done done);

  /// The service has become ready, or has come to its end.
  void service_settled();
  void stop();

 private:
  void requests_ended();
  void poll_later();
  void poll_ended(Asking::Result result);
  std::optional<std::string> poll_target(const Asking::Answer& answer) const;
  std::optional<std::string> end_told_in(const Asking::Answer& answer) const;
  void conclude(bool succeeded, std::string detail, CallEnding ending = CallEnding::finished);

  const ServiceSpec& spec_;
  SubjectContext& context_;
  const ServiceProcess& service_;
  Lookup lookup_;
  std::optional<Request>& last_poll_;
  Subject::Done done_;
  Duration start_ = context_.clock.now();
  Alarm next_step_{context_.clock};
  SenderOfCalls sender_;
  std::optional<Request> poll_;  ///< once the work is accepted
  std::optional<Asking> asking_;
  std::optional<Asking::Answer> polled_;  ///< the latest
  int status_ = 0;                        ///< of the request that decides
  bool is_stopped_ = false;
  bool last_poll_was_an_error_ = false;
};

}  // namespace brownout
