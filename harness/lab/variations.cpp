#include "harness/lab/variations.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "core/model/http_rules.hpp"
#include "harness/lab/other_reply.hpp"
#include "mocks/faults/fault.hpp"
#include "mocks/grpc/status.hpp"

namespace brownout {
namespace {

class OtherPermanentError final : public Fault {
 public:
  explicit OtherPermanentError(FaultPointer fault) : fault_(std::move(fault)) {}

  Symptom symptom() const override { return fault_->symptom(); }
  bool fires(const FaultContext& context, FaultMemory& memory) const override {
    return fault_->fires(context, memory);
  }

  void apply(Delivery& delivery, const FaultContext& context, FaultMemory& memory) const override {
    fault_->apply(delivery, context, memory);
    if (!is_not_found(delivery.reply->status)) return;
    delivery.reply->status = other_permanent_status;
    erase_header(delivery.reply->headers, grpc_status_header);
  }

 private:
  FaultPointer fault_;
};

class ConnectDetector final : public Fault {
 public:
  ConnectFault connect_fault() const override { return ConnectFault::detector; }
  Symptom symptom() const override { return Symptom::refused; }
  void apply(Delivery&, const FaultContext&, FaultMemory&) const override {}
};

Plan with_probe(Plan plan, const MockSpec& mocks, FaultPointer probe) {
  FaultRule rule{.kind = "probe",
                 .routes = std::vector<std::size_t>(mocks.routes.size()),
                 .commit = Duration::zero(),
                 .fault = std::move(probe)};
  std::iota(rule.routes.begin(), rule.routes.end(), 0);
  std::erase_if(rule.routes, [&](std::size_t route) { return mocks.relays_bytes(route); });
  plan.faults.push_back(std::move(rule));
  return plan;
}

}  // namespace

Plan with_slow_replies(Plan plan) {
  // Longer than a thread takes to start, and shorter than any sensible timeout.
  plan.added_latency = std::chrono::milliseconds{400};
  return plan;
}

std::set<std::pair<std::string, std::string>> overlapping_routes(const Run& run) {
  constexpr std::size_t most_compared = 64;
  std::set<std::pair<std::string, std::string>> pairs;
  for (const Exchange& later : run.exchanges) {
    const auto before = std::span(run.exchanges).first(later.id - 1);
    for (const Exchange& earlier : before.last(std::min(before.size(), most_compared))) {
      // A client that gives up on a request may close it only after it has sent the next.
      const bool waited_for = earlier.ending == Ending::replied || earlier.ending == Ending::dropped;
      if (earlier.call == later.call && waited_for && earlier.end > later.start)
        pairs.insert(std::minmax(earlier.route, later.route));
    }
  }
  return pairs;
}

Plan with_lasting_waits(Plan plan) {
  for (auto& rule : plan.faults) {
    const Symptom symptom = rule.fault->symptom();
    if (symptom == Symptom::hang || symptom == Symptom::slow) rule.triggers = {};
  }
  return plan;
}

Plan with_late_faults(Plan plan) {
  for (auto& rule : plan.faults) rule.delay += std::chrono::seconds{30};
  return plan;
}

std::set<std::string> hedged_routes(const Run& run) {
  std::set<std::string> routes;
  for (const Exchange& exchange : run.exchanges) {
    if (exchange.overlapped && exchange.grpc && exchange.grpc->previous_attempts > 0)
      routes.insert(exchange.route);
  }
  return routes;
}

Plan with_other_permanent_errors(Plan plan) {
  for (auto& rule : plan.faults) {
    if (rule.fault->symptom() == Symptom::error_status)
      rule.fault = std::make_shared<OtherPermanentError>(rule.fault);
  }
  return plan;
}

Plan with_connect_detector(Plan plan, std::size_t fault) {
  plan.faults[fault].fault = std::make_shared<ConnectDetector>();
  return plan;
}

Plan with_other_reply(Plan plan, const MockSpec& mocks, const Run& reference, std::uint64_t read) {
  plan = with_probe(std::move(plan), mocks, other_reply(reference, read));
  FaultRule& rule = plan.faults.back();
  rule.triggers.content = read;
  for (std::size_t i = 0; i < mocks.upstreams.size(); ++i) {
    if (mocks.upstreams[i].proxy) rule.upstreams.push_back(i);
  }
  return plan;
}

std::vector<Plan> with_other_replies(const Plan& plan, const MockSpec& mocks) {
  std::vector<Plan> plans;
  for (auto& probe : changes_to_all_replies()) plans.push_back(with_probe(plan, mocks, std::move(probe)));
  return plans;
}

}  // namespace brownout
