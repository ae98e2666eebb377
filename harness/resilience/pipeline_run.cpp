#include <brownout/resilience/detail/emit.hpp>
#include <brownout/resilience/detail/pipeline_run.hpp>
#include <brownout/resilience/rollback.hpp>
#include <fmt/format.h>

#include "journal/run_log.hpp"

namespace brownout::resilience::detail {
namespace {

/// Stored in journals, which are refused if it differs: its wording is part of their format.
std::string outline_of(const std::vector<StepShape>& steps) {
  std::string outline;
  for (const StepShape& step : steps) {
    if (!outline.empty()) outline += ", ";
    outline += step.trigger    ? fmt::format("for-{}", *step.trigger + 1)
               : step.required ? "required"
                               : "optional";
    outline += fmt::format(" \"{}\"{}{}", step.name, step.unkeyed ? " unkeyed" : "",
                           step.undo_name ? " with undo" : "");
  }
  return outline;
}

std::optional<Error> error_in(Result<void> result) {
  if (result) return std::nullopt;
  return std::move(result).error();
}

}  // namespace

PipelineRun::PipelineRun(std::vector<StepShape> steps, UndoneKeys& undone_keys, Context context,
                         Persistence persistence)
    : steps_(std::move(steps)),
      undone_keys_(&undone_keys),
      context_(std::move(context)),
      sink_(context_),
      log_(std::make_unique<RunLog>(std::move(persistence))),
      progress_(steps_.size()) {
  // A caller who marks a write and gives no key has not said that the other side honours one.
  const Record fresh{Record::begun, outline_of(steps_),
                     context_.key.empty() ? new_key(context_.random) : context_.key, repeatable(context_)};
  const Record begun = log_->open(fresh, context_.key);
  context_.key = begun.key;
  context_.inherited.key_honoured = begun.flag;
  report_.resumed = log_->resumed();
  if (report_.resumed) emit(context_, {"pipeline", "resumed"});
}

PipelineRun::PipelineRun(PipelineRun&&) noexcept = default;

PipelineRun::~PipelineRun() = default;

std::optional<PipelineRun::Move> PipelineRun::next() {
  std::optional<Move> move;
  while (!move && !report_.unfinished) {
    // A step that failed is undone before anything else is decided.
    const bool undo_first = std::exchange(undo_newest_, false);
    if (!undo_first && abort_if_sink_threw()) continue;
    if (const std::optional<std::size_t> index = undo_first ? std::nullopt : next_step()) {
      move = start_step(*index);
    } else if (undo_first || (report_.error && !undos_.empty())) {
      move = start_undo();
    } else {
      break;
    }
  }
  return move;
}

/// The sink's exception will reach the caller in place of a report, so no work may stay done.
bool PipelineRun::abort_if_sink_threw() {
  if (aborted_) return false;
  std::optional<Record> record = log_->recall(Record::aborted);
  if (!record) {
    if (!sink_.thrown() || !log_->caught_up()) return false;
    record = {.kind = Record::aborted, .error = Error::permanent("sink", classify(sink_.thrown()).message)};
    report_.unfinished = !log_->write(*record);
  }
  aborted_ = true;
  Error error = record->error.value_or(Error());
  if (report_.error) {
    side_errors().push_back(std::move(error));
  } else {
    report_.error = std::move(error);
  }
  failed_root_.reset();
  return true;
}

std::string PipelineRun::key_for(std::size_t index) const {
  if (steps_[index].unkeyed) return {};
  return usable_key(*undone_keys_, context_, steps_[index].name,
                    fmt::format("{}-{}", context_.key, index + 1));
}

std::optional<std::size_t> PipelineRun::next_step() {
  for (; position_ < steps_.size(); ++position_) {
    const StepShape& step = steps_[position_];
    // After a required step has failed, only its stand-ins may run.
    if (report_.error && step.root != failed_root_) break;
    if (!step.trigger) return position_++;
    // Nothing stands in for a write that may still be there.
    if (progress_[*step.trigger].error && !progress_[step.root].left_behind) return position_++;
  }
  return std::nullopt;
}

/// Nothing if the step is not to be run now.
std::optional<PipelineRun::Move> PipelineRun::start_step(std::size_t index) {
  const StepShape& step = steps_[index];
  StepProgress& progress = progress_[index];
  if (step.undo_name) undos_.push_back(index);
  if (const std::optional<Record> started = log_->recall(Record::step_started, step.name)) {
    progress.key = started->key;
    if (std::optional<Record> ended = log_->recall(Record::step_ended, step.name)) {
      apply_step(index, std::move(ended->error));
      return std::nullopt;
    }
    progress.interrupted = true;
  }
  log_->require_caught_up();
  if (!progress.interrupted) {
    progress.key = key_for(index);
    report_.unfinished = !log_->write({Record::step_started, step.name, progress.key});
    if (report_.unfinished) return std::nullopt;
  }
  Context own = context_;
  // Only its key makes a step safe to repeat, so nothing inside it may try again under another.
  own.idempotent = false;
  own.key = progress.key;
  if (!progress.interrupted || repeatable(own)) return Move{index, false, std::move(own)};
  Error error =
      Error::transient("interrupted", "the program ended during this write, which is not safe to repeat");
  error.source = step.name;
  step_ended(index, std::move(error));
  return std::nullopt;
}

std::optional<PipelineRun::Move> PipelineRun::start_undo() {
  const std::size_t index = undos_.back();
  undos_.pop_back();
  retire_key(*undone_keys_, context_, steps_[index].name, progress_[index].key);
  if (std::optional<Record> ended = log_->recall(Record::undo_ended, steps_[index].name)) {
    apply_undo(index, std::move(ended->error));
    return std::nullopt;
  }
  log_->require_caught_up();
  return Move{index, true, begin_undo(context_, *steps_[index].undo_name, progress_[index].key)};
}

void PipelineRun::step_ended(std::size_t index, Result<void> result) {
  const std::string& name = steps_[index].name;
  std::optional<Error> error = error_in(std::move(result));
  if (error && progress_[index].interrupted) error->maybe_applied = true;
  // A failure that is not on record must not be undone: the next start would go forward, under the keys of
  // what was cancelled.
  report_.unfinished = !log_->write({.kind = Record::step_ended, .subject = name, .error = error});
  emit(context_, {"pipeline", error ? "step_failed" : "step_done", name, 0, error ? &*error : nullptr});
  apply_step(index, std::move(error));
}

void PipelineRun::undo_ended(std::size_t index, Result<void> result) {
  end_undo(context_, *steps_[index].undo_name, result);
  std::optional<Error> error = error_in(std::move(result));
  // Undos may be repeated, so they go on even if this write fails.
  log_->write({.kind = Record::undo_ended, .subject = steps_[index].name, .error = error});
  apply_undo(index, std::move(error));
}

void PipelineRun::apply_step(std::size_t index, std::optional<Error> error) {
  const StepShape& step = steps_[index];
  if (!error) {
    report_.used.push_back(step.name);
    if (report_.error) report_.tolerated.push_back(*std::exchange(report_.error, std::nullopt));
    return;
  }
  progress_[index].error = error;
  if (error->maybe_applied && !error->failed_undos.empty()) progress_[step.root].left_behind = true;
  undo_newest_ = step.undo_name.has_value();
  for (Error& undo : std::exchange(error->failed_undos, {})) report_.failed_undos.push_back(std::move(undo));
  if (error->kind == ErrorKind::cancelled) return stop_with(std::move(*error));
  if (!step.required) return side_errors().push_back(std::move(*error));
  stop_with(std::move(*error));
  failed_root_ = step.root;
}

void PipelineRun::apply_undo(std::size_t index, std::optional<Error> error) {
  if (!error) return;
  report_.failed_undos.push_back(std::move(*error));
  const std::optional<Error>& own_error = progress_[index].error;
  if (own_error && !own_error->maybe_applied) return;
  progress_[steps_[index].root].left_behind = true;
  if (report_.error) report_.error->maybe_applied = true;
}

void PipelineRun::stop_with(Error error) {
  if (report_.error) error.suppressed.push_back(std::move(*report_.error));
  report_.error = std::move(error);
  failed_root_.reset();
}

PipelineReport PipelineRun::finish(const Hook& escalate, const Hook& finally) {
  if (report_.unfinished) {
    stop_with(*log_->write_error());
    report_.error->maybe_applied = true;
  }
  if (report_.error) {
    std::vector<Error>& failed = report_.error->failed_undos;
    failed.insert(failed.end(), report_.failed_undos.begin(), report_.failed_undos.end());
  }
  close(escalate);
  if (finally) finally(report_);
  // A run that an earlier start finished stays a success, whatever the sink does now.
  if (sink_.thrown() && report_.error) std::rethrow_exception(sink_.thrown());
  return std::move(report_);
}

void PipelineRun::close(const Hook& escalate) {
  const std::optional<Record> ended = log_->recall(Record::ended);
  log_->require_caught_up();
  if (ended) {
    report_.escalated = ended->flag;
    return;
  }
  const bool failed = report_.error && report_.error->kind != ErrorKind::cancelled;
  if (escalate && (failed || !report_.failed_undos.empty())) hand_over(escalate);
  if (!log_->write({.kind = Record::ended, .flag = report_.escalated}) && !report_.unfinished)
    side_errors().push_back(*log_->write_error());
}

/// A hook that throws must not cost the caller the original error, or the last step.
void PipelineRun::hand_over(const Hook& escalate) {
  emit(context_, {"pipeline", "escalated", {}, 0, report_.error ? &*report_.error : nullptr});
  try {
    escalate(report_);
    report_.escalated = true;
  } catch (...) {
    side_errors().push_back(classify(caught()));
  }
}

Policy without_hedge(const Policy& policy) {
  if (!policy.options().hedge) return policy;
  PolicyOptions options = policy.options();
  options.hedge.reset();
  return Policy(std::move(options));
}

}  // namespace brownout::resilience::detail
