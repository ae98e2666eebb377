#pragma once

#include <deque>
#include <list>

#include "harness/subjects/service/asking.hpp"

namespace brownout {

/// Delivers the requests of one call in their order, as their faults and their `delivery` say.
class SenderOfCalls {
 public:
  /// `done` may destroy it.
  SenderOfCalls(const ServiceSpec& spec, SubjectContext& context, const ServiceProcess& service, int call,
                Lookup lookup, std::function<void()> done);

  void service_settled();
  void stop();

  /// For each request that was sent, the delivery that counts: the first that worked, or else the last.
  std::vector<const Asking::Result*> results() const;
  bool worked(const Asking::Result& result) const;
  const std::vector<CallRequest>& log() const { return log_; }

 private:
  struct Item {
    std::size_t call = 0;  ///< its place in the spec
    std::string fault;
    Duration pause{};  ///< before it is sent
    int failures = 0;
    bool is_fresh = true;  ///< it has yet to be offered to the faults
  };

  void send_next();
  void meet_fault(const Item& item, const FaultRule& rule);
  void send(const Item& item);
  void wait_to_hang_up(const FaultRule& rule, Duration sent);
  void delivered(const Item& item, CallRequest entry, Asking::Result result);
  Duration bearable(Duration pause) const;

  const ServiceSpec& spec_;
  SubjectContext& context_;
  const ServiceProcess& service_;
  int call_;
  Lookup lookup_;
  std::function<void()> done_;
  std::deque<Item> unsent_;
  std::list<std::optional<Asking>> in_flight_;
  std::vector<std::optional<Asking::Result>> results_{spec_.calls.size()};
  std::vector<CallRequest> log_;
  Alarm next_step_{context_.clock};
  bool is_stopped_ = false;
};

/// With the subject's `headers`, and its placeholders filled in.
Request request_to(const ServiceSpec& service, const CallSpec& call, const Lookup& lookup);
/// The texts that are looked for in a reply.
std::vector<std::string> texts_sought(const ServiceSpec& service, const SubjectContext& context);

}  // namespace brownout
