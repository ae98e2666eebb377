#include "core/secrets/redaction.hpp"

#include "core/model/reference.hpp"

namespace brownout {
namespace {

void scrub(Call& call, const Secrets& secrets) {
  call.output = secrets.scrub(call.output);
  call.detail = secrets.scrub(call.detail);
  for (auto* texts : {&call.found, &call.log, &call.output_by_start}) {
    for (auto& text : *texts) text = secrets.scrub(text);
  }
}

void scrub(DifferingFile& file, const Secrets& secrets) {
  file.what = secrets.scrub(file.what);
  for (auto* lines : {&file.usual, &file.found}) {
    for (auto& line : *lines) line = secrets.scrub(line);
  }
}

}  // namespace

void scrub(Run& run, const Secrets& secrets) {
  for (auto& exchange : run.exchanges) scrub(exchange, secrets);
  for (auto& effect : run.effects) {
    effect.id = secrets.scrub(effect.id);
    if (!effect.item.empty()) effect.item = secrets.scrub(effect.item);
  }
  if (run.observed) run.observed = secrets.scrub(*run.observed);
  for (auto& beat : run.chatter) beat.request = secrets.scrub(beat.request);
  run.observe_error = secrets.scrub(run.observe_error);
  for (auto& call : run.calls) scrub(call, secrets);
  if (!run.rerun) return;
  Rerun rerun = *run.rerun;
  scrub(rerun.call, secrets);
  if (rerun.observed) rerun.observed = secrets.scrub(*rerun.observed);
  rerun.last_refusal = secrets.scrub(rerun.last_refusal);
  run.rerun = std::make_shared<Rerun>(std::move(rerun));
}

void scrub(Exchange& exchange, const Secrets& secrets) {
  for (auto* field : {&exchange.host, &exchange.path, &exchange.query, &exchange.key, &exchange.ref}) {
    if (!field->empty()) *field = secrets.scrub(*field);
  }
  if (exchange.transcript) {
    exchange.transcript = std::make_shared<Transcript>(
        Transcript{secrets.scrub(exchange.transcript->request), secrets.scrub(exchange.transcript->reply)});
  }
}

void learn_from_texts(Secrets& secrets, const History& history) {
  const auto learn_from = [&](const Run& run) {
    for (const auto& call : run.calls) secrets.learn_in(call.output);
    if (run.rerun) secrets.learn_in(run.rerun->call.output);
    for (const auto& exchange : run.exchanges) {
      if (exchange.transcript) secrets.learn_in(exchange.transcript->reply);
    }
  };
  std::ranges::for_each(history.runs, learn_from);
  // A failure quotes what the reference printed and left.
  if (history.learnt.reference) std::ranges::for_each(history.learnt.reference->runs, learn_from);
}

void scrub(ScenarioResult& result, const Secrets& secrets) {
  for (auto& run : result.history.runs) scrub(run, secrets);
  for (auto* list : {&result.warnings, &result.caveats, &result.reasons}) {
    for (auto& text : *list) text = secrets.scrub(text);
  }
  if (result.volatile_fields) {
    for (auto& name : *result.volatile_fields) name = secrets.scrub(name);
  }
  for (auto* text : {&result.description, &result.reproduce, &result.expect_json, &result.clock_note})
    *text = secrets.scrub(*text);
  for (auto& check : result.checks) {
    for (auto* text : {&check.message, &check.seen}) *text = secrets.scrub(*text);
    for (auto& failure : check.failures) failure.message = secrets.scrub(failure.message);
    for (auto& file : check.files) scrub(file, secrets);
  }
}

}  // namespace brownout
