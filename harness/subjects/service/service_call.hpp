#pragma once

#include <optional>
#include <string>

#include "harness/subjects/service/service_process.hpp"

namespace brownout {

/// One call of a service: its request, and then the polls. After a crash it asks again, as a caller would.
class ServiceCall {
 public:
  /// `done` may destroy the ServiceCall.
  ServiceCall(const ServiceSpec& spec, SubjectContext& context, const ServiceProcess& service, Lookup lookup,
              Subject::Done done);

  /// The service has become ready, or has come to its end.
  void service_settled();
  void stop();

 private:
  struct Answer {
    Output body;
    Head head;
  };

  Request request_of(const ServiceRequest& request, std::string target) const;
  void ask();
  void ask_at(Duration moment);
  void unanswered(const std::string& problem);
  void call_answered();
  void poll_answered();
  void poll_later();
  std::optional<std::string> poll_target() const;
  std::optional<bool> says_it_succeeded(const Answer& answer) const;
  void conclude(bool succeeded, std::string detail, CallEnding ending = CallEnding::finished);

  const ServiceSpec& spec_;
  SubjectContext& context_;
  const ServiceProcess& service_;
  Lookup lookup_;
  Subject::Done done_;
  Duration start_;
  Alarm next_step_;
  std::optional<Fetch> fetch_;
  std::optional<Answer> answer_;    ///< the latest, which may not be whole
  std::optional<Answer> accepted_;  ///< to the call's own request, once polling has begun
  Request request_;                 ///< the one that is being made
  int crashes_at_start_;
  int crashes_when_asked_ = 0;
  int conflicts_ = 0;
  bool was_sent_ = false;
  bool waits_for_service_ = false;
  bool last_poll_was_an_error_ = false;
};

}  // namespace brownout
