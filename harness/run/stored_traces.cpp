#include "harness/run/stored_traces.hpp"

#include <fstream>
#include <mutex>

#include <fmt/format.h>

#include "core/identity/chains.hpp"
#include "core/identity/learn.hpp"
#include "core/secrets/redaction.hpp"
#include "harness/checks/judge.hpp"
#include "harness/checks/products/products.hpp"

namespace brownout {
namespace {

std::map<std::string, Status> statuses_in(const ScenarioResult& result) {
  std::map<std::string, Status> statuses;
  for (const CheckResult& check : result.checks) statuses[check.id] = check.status;
  return statuses;
}

void scrub(std::shared_ptr<const std::string>& text, const Secrets& secrets) {
  if (text) text = std::make_shared<std::string>(secrets.scrub(*text));
}

void scrub(LeftFiles& left, const Secrets& secrets) {
  for (LeftFile& file : left.files) {
    const bool was_whole = file.is_kept_whole();
    file.path = secrets.scrub(file.path);
    scrub(file.kept, secrets);
    if (was_whole) file.size = std::min<std::uint64_t>(file.size, file.bytes().size());
  }
}

std::shared_ptr<const Rerun> fit_to_store(const std::shared_ptr<const Rerun>& rerun, const Secrets& secrets) {
  if (!rerun) return nullptr;
  Rerun copy = *rerun;
  scrub(copy.left, secrets);
  if (copy.call.printed.text) copy.call.printed.text = secrets.scrub(*copy.call.printed.text);
  Run holder{.rerun = std::make_shared<Rerun>(std::move(copy))};
  scrub(holder, secrets);
  return holder.rerun;
}

Run fit_to_store(Run run, const Secrets& secrets) {
  scrub(run.left, secrets);
  run.rerun = fit_to_store(run.rerun, secrets);
  for (Exchange& exchange : run.exchanges) {
    // The judge reads only what failed requests said.
    exchange.transcript = exchange.failed && exchange.transcript
                              ? std::make_shared<Transcript>(Transcript{exchange.transcript->request})
                              : nullptr;
    scrub(exchange.detail.reply, secrets);
    scrub(exchange.detail.body, secrets);
    exchange.detail.real_reply = secrets.scrub(exchange.detail.real_reply);
    exchange.detail.location = secrets.scrub(exchange.detail.location);
    for (SentItem& item : exchange.detail.items) item.name = secrets.scrub(item.name);
  }
  for (Call& call : run.calls) {
    if (call.printed.text) call.printed.text = secrets.scrub(*call.printed.text);
  }
  scrub(run, secrets);
  return run;
}

}  // namespace

void store_trace_if_asked(const ScenarioResult& judged, const Expectations& expect, const Secrets& secrets) {
  static const char* const file = std::getenv("BROWNOUT_TRACES");
  if (!file) return;
  static std::mutex mutex;
  static std::shared_ptr<const Reference> last_stored;
  const auto& reference = judged.history.learnt.reference;
  StoredTrace trace{.name = judged.name,
                    .history = judged.history,
                    .expect = expect,
                    .has_reference = reference != nullptr,
                    .statuses = statuses_in(judged)};
  for (Run& run : trace.history.runs) run = fit_to_store(std::move(run), secrets);
  trace.history.learnt.control = fit_to_store(trace.history.learnt.control, secrets);
  const std::scoped_lock lock(mutex);
  if (reference) trace.derived_numbers = reference->derived_numbers;
  if (reference && std::exchange(last_stored, reference) != reference)
    trace.reference_runs = {fit_to_store(reference->runs[0], secrets),
                            fit_to_store(reference->runs[1], secrets)};
  if (!(std::ofstream(file, std::ios::app) << render_trace(trace) << std::flush))
    throw std::runtime_error(fmt::format("cannot write to {}, which BROWNOUT_TRACES names", file));
}

std::map<std::string, Status> TraceJudge::judge_again(StoredTrace trace) {
  ScenarioResult result{.history = std::move(trace.history)};
  History& history = result.history;
  if (trace.reference_runs) {
    reference_ =
        std::make_shared<Reference>(learn_reference(std::move(*trace.reference_runs), history.routes));
    learn_products(*reference_);
  }
  if (trace.has_reference) {
    reference_->derived_numbers = std::move(trace.derived_numbers);
    history.learnt.reference = reference_;
    for (Run& run : history.runs) relink(run, *reference_);
  }
  judge(result, trace.expect);
  return statuses_in(result);
}

}  // namespace brownout
