#include "core/model/json/migration.hpp"

#include <map>

namespace brownout {
namespace {

// These tables are the first release's. A later fault or check stores its own traits, and is not added here.

void add_symptom(const std::string& kind, Symptom& symptom) {
  using enum Symptom;
  static const std::map<std::string_view, Symptom> released{{"status", error_status},
                                                            {"rate_limit", error_status},
                                                            {"delay", slow},
                                                            {"drip", slow},
                                                            {"hang", hang},
                                                            {"reset", dropped},
                                                            {"close", dropped},
                                                            {"garbage", not_http},
                                                            {"truncate", cut_body},
                                                            {"stream_cut", cut_body},
                                                            {"malformed_json", bad_syntax},
                                                            {"wrong_json", wrong_shape},
                                                            {"refuse", refused},
                                                            {"blackhole", no_answer},
                                                            {"certificate", bad_certificate}};
  if (symptom == none && released.contains(kind)) symptom = released.at(kind);
}

void add_traits(CheckResult& check) {
  static const std::map<std::string_view, CheckTraits> released{
      {"outcome", {.decisive = true, .about_call = true}},
      {"honest", {.about_call = true}},
      {"finishes", {.about_call = true, .hides_rest = true}},
      {"output", {.about_call = true}},
      {"backoff", {.waits = JudgedWaits::chosen}},
      {"retry_after", {.waits = JudgedWaits::hinted}}};
  const bool troubled = check.status == Status::fail || check.status == Status::inconclusive;
  if (troubled && !check.traits && released.contains(check.id)) check.traits = released.at(check.id);
}

}  // namespace

void add_missing_traits(Results& results) {
  for (auto& scenario : results.scenarios) {
    for (auto& run : scenario.history.runs) {
      for (auto& exchange : run.exchanges) add_symptom(exchange.fault, exchange.symptom);
      for (auto& window : run.windows) add_symptom(window.kind, window.symptom);
    }
    for (auto& check : scenario.checks) add_traits(check);
  }
}

}  // namespace brownout
