#include "harness/lab/variations.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "core/base/json_path.hpp"
#include "core/base/strings.hpp"
#include "core/model/http_rules.hpp"
#include "harness/checks/result/reply_values.hpp"
#include "mocks/faults/fault.hpp"
#include "mocks/grpc/status.hpp"

namespace brownout {
namespace {

class Probe final : public Fault {
 public:
  enum class Change { numbers_in_lists, other_numbers, longer_lists, booleans };

  explicit Probe(Change change) : change_(change) {}

  Symptom symptom() const override { return Symptom::none; }
  Needs needs() const override { return Needs::body; }

  void apply(Delivery& delivery, const FaultContext&, FaultMemory&) const override {
    if (auto document = parse_json(delivery.reply->body)) {
      alter(*document, false);
      delivery.reply->body = as_json(*document);
    }
  }

 private:
  void alter(boost::json::value& value, bool in_list) const {
    constexpr int step = 7;
    if (auto* object = value.if_object()) {
      for (auto& field : *object) alter(field.value(), in_list);
    } else if (auto* list = value.if_array()) {
      for (auto& item : *list) alter(item, true);
      if (change_ == Change::longer_lists && !list->empty() && !in_list)
        list->push_back(boost::json::value(list->back()));
    } else if (value.is_bool()) {
      value.get_bool() = value.get_bool() != (change_ == Change::booleans);
    } else if (change_ == (in_list ? Change::numbers_in_lists : Change::other_numbers)) {
      if (value.is_int64()) value.get_int64() = value.get_int64() % (std::int64_t{1} << 62) + step;
      if (value.is_double()) value.get_double() += step;
    }
  }

  Change change_;
};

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

/// Changes all that a check could go by, and keeps each value of its kind so that the reply still parses.
class OtherReply final : public Fault {
 public:
  explicit OtherReply(std::vector<std::string> names) : names_(std::move(names)) {}

  Symptom symptom() const override { return Symptom::none; }
  Needs needs() const override { return Needs::body; }

  void apply(Delivery& delivery, const FaultContext&, FaultMemory&) const override {
    std::string& body = delivery.reply->body;
    if (auto document = parse_json(body)) {
      alter(*document);
      body = as_json(*document);
    } else {
      alter_text(body);
      for (const auto& name : body.ends_with('\n') ? std::span(names_) : std::span<const std::string>{})
        body += name + '\n';
    }
  }

 private:
  /// Digits stay digits, and hex stays hex.
  static void alter_text(std::span<char> text) {
    for (char& c : text) {
      for (const std::string_view ring :
           {"0123456789", "abcdef", "ghijklmnopqrstuvwxyz", "ABCDEF", "GHIJKLMNOPQRSTUVWXYZ"}) {
        const auto at = ring.find(c);
        if (at == std::string_view::npos) continue;
        c = c == '9' ? '8' : ring[(at + 1) % ring.size()];
        break;
      }
    }
  }

  void alter(boost::json::value& value) const {
    constexpr int factor = 1000;
    if (auto* object = value.if_object()) {
      for (auto& field : *object) alter(field.value());
    } else if (auto* list = value.if_array()) {
      for (auto& item : *list) alter(item);
      // A list of what is barred matters only once it has something of the job's in it.
      if (list->empty() || list->front().is_string()) list->insert(list->end(), names_.begin(), names_.end());
    } else if (value.is_string()) {
      alter_text(value.get_string());
    } else if (value.is_bool()) {
      value = !value.get_bool();
    } else if (value.is_number()) {
      // Across any threshold: a small number becomes large, and a large one 0.
      const auto number = value.to_number<double>();
      value = number >= 1 ? 0 : factor;
    }
  }

  std::vector<std::string> names_;
};

/// Some of what the other requests of a run are about.
std::vector<std::string> names_beside(const Run& run, std::uint64_t read) {
  constexpr std::size_t most = 100;
  std::set<std::string> names;
  for (const Exchange& exchange : run.exchanges) {
    if (exchange.detail.identity.content == read || names.size() >= most) continue;
    for (const auto segment : split(exchange.path, '/')) names.emplace(segment);
    for (auto& [value, text] : values_in(exchange)) {
      if (names.size() < most) names.insert(std::move(text));
    }
  }
  return {names.begin(), names.end()};
}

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
  plan = with_probe(std::move(plan), mocks, std::make_shared<OtherReply>(names_beside(reference, read)));
  FaultRule& rule = plan.faults.back();
  rule.triggers.content = read;
  for (std::size_t i = 0; i < mocks.upstreams.size(); ++i) {
    if (mocks.upstreams[i].proxy) rule.upstreams.push_back(i);
  }
  return plan;
}

std::vector<Plan> with_other_replies(const Plan& plan, const MockSpec& mocks) {
  using enum Probe::Change;
  std::vector<Plan> plans;
  for (const auto change : {numbers_in_lists, other_numbers, longer_lists, booleans})
    plans.push_back(with_probe(plan, mocks, std::make_shared<Probe>(change)));
  return plans;
}

}  // namespace brownout
