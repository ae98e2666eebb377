#pragma once

#include <optional>
#include <string>

#include "harness/subjects/service/service_process.hpp"

namespace brownout {

/// One request to a service, until it has its answer. After a crash it asks again, as a caller would.
class Asking {
 public:
  struct Answer {
    Output body;
    Head head;
  };
  struct Result {
    std::optional<Answer> answer;  ///< the latest, which may not be whole
    std::string problem;           ///< why that is of no use
    CallEnding ending = CallEnding::finished;
    bool was_dropped = false;  ///< once, by a service that had been asked to stop

    int status() const { return answer ? answer->head.status : 0; }
  };

  /// `done` may destroy it. A poll is asked again until it gets a reply.
  Asking(SubjectContext& context, const ServiceProcess& service, Request request,
         std::vector<std::string> search_texts, bool is_poll, std::function<void(Result)> done);
  ~Asking();

  /// The service has become ready, or has come to its end.
  void service_settled();
  /// Its connection is closed, and `done` follows.
  void give_up(std::string problem, CallEnding ending);

 private:
  void ask();
  void ask_at(Duration moment);
  void answered();
  void unanswered(const std::string& problem);
  void finish(std::string problem, CallEnding ending = CallEnding::finished);

  SubjectContext& context_;
  const ServiceProcess& service_;
  Request request_;
  std::vector<std::string> search_texts_;
  bool is_poll_;
  std::function<void(Result)> done_;
  Alarm next_step_{context_.clock};
  std::optional<Fetch> fetch_;
  Result result_;
  int crashes_at_start_ = service_.crashes();
  int crashes_when_asked_ = 0;
  int conflicts_ = 0;
  bool was_sent_ = false;
  bool waits_for_service_ = false;
};

}  // namespace brownout
