#include <algorithm>

#include <fmt/format.h>

#include "harness/checks/check.hpp"

namespace brownout {
namespace {

void judge_verifies_certificate(const Evidence& evidence, Tally& tally) {
  for (const auto& run : evidence.runs) {
    if (std::ranges::count(run.run.windows, Symptom::bad_certificate, &FaultWindow::symptom) == 0) continue;
    tally.judged();
    std::set<std::string_view> blamed;
    for (const Exchange& sent : run.run.exchanges) {
      if (sent.symptom != Symptom::bad_certificate || !blamed.insert(route_of(sent)).second) continue;
      tally.fail({{fmt::format("{} was sent to a server with a bad certificate", describe(sent)),
                   "the client to hang up"},
                  run.number,
                  sent.call,
                  {sent.id}});
    }
  }
  tally.conclude("nothing was sent to a server with a bad certificate", "no bad certificate was shown");
}

}  // namespace

const Check checks::verifies_certificate{
    .id = "verifies_certificate",
    .dimension = Dimension::recovery,
    .critical = true,
    .title = "A bad certificate is refused",
    .why = "A client that accepts any certificate hands its credentials to whoever is in between.",
    .fix = {"Accepts a bad certificate",
            "turn verification back on: remove -k, verify=False, rejectUnauthorized: false or "
            "InsecureSkipVerify."},
    .judge = judge_verifies_certificate};

}  // namespace brownout
