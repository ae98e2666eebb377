#pragma once

#include "mocks/faults/fault.hpp"
#include "mocks/http/server/request_handler.hpp"
#include "mocks/recording/recorder.hpp"
#include "mocks/spec.hpp"
#include "mocks/subject_state.hpp"

// What a fault does beyond its delivery, to a request and to bytes alike.
namespace brownout {

inline void note_fault(Exchange& exchange, const FaultRule& rule, SubjectState& subject) {
  exchange.fault = rule.kind;
  exchange.symptom = rule.fault->symptom();
  ++subject.faults_met;
}

/// Applies the fault as late as its `delay` says. Where it cuts a reply, the silence comes before the cut.
inline void apply_fault(const FaultRule& rule, Delivery& delivery, FaultContext& context,
                        FaultMemory& memory) {
  context.commits = rule.commit == Duration::zero();
  context.delay = rule.delay;
  rule.fault->apply(delivery, context, memory);
  (rule.fault->symptom() == Symptom::cut_body ? delivery.silence : delivery.delay) += rule.delay;
}

/// At the process that has the connection. Where there is no subject to end, the client at least does not
/// wait for ever.
inline void aim_crash(Delivery& delivery, const ConnectionInfo& info, const SubjectState& subject,
                      Recorder& recorder) {
  if (delivery.crash && subject.process_with_port)
    delivery.crash->process = subject.process_with_port(info.client_port);
  if (!delivery.crash || subject.crash) return;
  recorder.warn("there is no subject to kill here, so a `crash` fault only reset the connection");
  delivery = {.finish = Finish::reset, .fails = true};
}

}  // namespace brownout
