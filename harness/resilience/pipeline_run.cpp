#include <algorithm>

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
    outline += fmt::format(" \"{}\"{}", step.name, step.undo_name ? " with undo" : "");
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
  const bool key_is_given = !context_.key.empty();
  const Record fresh{Record::begun, outline_of(steps_),
                     key_is_given ? context_.key : new_key(context_.random)};
  context_.key = log_->open(fresh, key_is_given).key;
  context_.inherited.key_is_fresh |= !key_is_given;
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
      move = retry_failed_undo();
      break;
    }
  }
  has_moved_ = true;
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

std::optional<std::size_t> PipelineRun::next_step() {
  for (; position_ < steps_.size(); ++position_) {
    const StepShape& step = steps_[position_];
    // After a required step has failed, only its stand-ins may run.
    if (report_.error && step.root != failed_root_) break;
    if (!step.trigger || may_stand_in(step)) return position_++;
  }
  return std::nullopt;
}

Course PipelineRun::course_of(std::size_t index) const {
  return std::ranges::count(steps_, steps_[index].root, &StepShape::root) > 1 ? Course::chosen
                                                                              : Course::fixed;
}

bool PipelineRun::may_stand_in(const StepShape& step) const {
  if (!progress_[*step.trigger].error) return false;
  // What an earlier start chose stands, although the steps' effects may have been changed since.
  if (!log_->caught_up()) return log_->is_next(Record::step_started, step.name);
  for (std::size_t index = step.root; index < position_; ++index) {
    const StepProgress& other = progress_[index];
    if (steps_[index].root == step.root && other.error && other.may_stand) return false;
  }
  return true;
}

/// Nothing if the step is not to be run now.
std::optional<PipelineRun::Move> PipelineRun::start_step(std::size_t index) {
  const StepShape& step = steps_[index];
  StepProgress& progress = progress_[index];
  if (step.undo_name) undos_.push_back(index);
  const std::optional<Record> started = log_->recall(Record::step_started, step.name);
  if (started) {
    progress.key = started->key;
    if (std::optional<Record> ended = log_->recall(Record::step_ended, step.name)) {
      apply_step(index, std::move(ended->error));
      return std::nullopt;
    }
    progress.interrupted = true;
  }
  log_->require_caught_up();
  if (!started) {
    progress.key =
        usable_key(*undone_keys_, context_, step.name, fmt::format("{}-{}", context_.key, index + 1));
    report_.unfinished =
        !log_->write({.kind = Record::step_started,
                      .subject = step.name,
                      .key = progress.key,
                      .flag = step.effect == Effect::unkeyed_write,
                      .time = std::chrono::floor<std::chrono::seconds>(clock_of(context_).date())});
    if (report_.unfinished) return std::nullopt;
  } else if (!may_repeat(index, *started)) {
    Error error =
        Error::transient("interrupted", "the program ended during this write, which is not safe to repeat");
    error.source = step.name;
    step_ended(index, std::move(error));
    return std::nullopt;
  }
  Context own = context_;
  own.key = progress.key;
  progress.writes = enclose(own, step.effect, course_of(index));
  if (started) progress.writes->doubt();
  return Move{index, false, std::move(own)};
}

bool PipelineRun::may_repeat(std::size_t index, const Record& started) const {
  if (steps_[index].effect != Effect::keyed_write) return steps_[index].effect == Effect::read;
  const auto now = std::chrono::floor<std::chrono::seconds>(clock_of(context_).date());
  const auto lifetime = std::chrono::floor<std::chrono::seconds>(log_->key_lifetime());
  return !started.flag && (!started.time || now - *started.time < lifetime);
}

std::optional<PipelineRun::Move> PipelineRun::start_undo() {
  const std::size_t index = undos_.back();
  undos_.pop_back();
  retire_key(*undone_keys_, context_, steps_[index].name, progress_[index].key);
  if (std::optional<Record> ended = log_->recall(Record::undo_ended, steps_[index].name)) {
    apply_undo(index, std::move(ended->error), true);
    return std::nullopt;
  }
  log_->require_caught_up();
  // The start of an undo is not recorded, so the first move after the last record may have been made.
  return undo_move(index, report_.resumed && !has_moved_ && !progress_[index].interrupted);
}

/// Once the run has taken its course, each start tries the undos that earlier ones could not carry out.
std::optional<PipelineRun::Move> PipelineRun::retry_failed_undo() {
  recall_ending();
  const auto due = std::ranges::find(failed_undos_, true, &FailedUndo::is_due_again);
  if (due == failed_undos_.end()) return std::nullopt;
  return undo_move(*due->step, due->error.maybe_applied);
}

/// After its course, a journal has its end and the further tries of undos, in any order.
void PipelineRun::recall_ending() {
  while (!log_->caught_up()) {
    if (const std::optional<Record> ended = log_->recall(Record::ended)) {
      ended_before_ = true;
      report_.escalated = ended->flag;
      continue;
    }
    const auto retried = std::ranges::find_if(failed_undos_, [this](const FailedUndo& undo) {
      return undo.step && log_->is_next(Record::undo_ended, steps_[*undo.step].name);
    });
    if (retried == failed_undos_.end()) break;
    const std::size_t index = *retried->step;
    apply_undo(index, log_->recall(Record::undo_ended, steps_[index].name)->error, true);
  }
  log_->require_caught_up();
}

PipelineRun::Move PipelineRun::undo_move(std::size_t index, bool in_doubt) {
  const StepShape& step = steps_[index];
  Context own =
      begin_undo(context_, *step.undo_name, {progress_[index].key, step.effect == Effect::keyed_write});
  progress_[index].undo_in_doubt = in_doubt;
  if (in_doubt) enclose(own, Effect::keyed_write, Course::fixed)->doubt();
  return {index, true, std::move(own)};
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
  if (error && progress_[index].undo_in_doubt) error->maybe_applied = true;
  // Undos may be repeated, so they go on even if this write fails.
  log_->write({.kind = Record::undo_ended, .subject = steps_[index].name, .error = error});
  apply_undo(index, std::move(error), false);
}

void PipelineRun::apply_step(std::size_t index, std::optional<Error> error) {
  const StepShape& step = steps_[index];
  StepProgress& progress = progress_[index];
  progress.may_stand =
      error ? may_stand(step.effect, *error) || (error->maybe_applied && !error->failed_undos.empty())
            : step.effect != Effect::read || (progress.writes && progress.writes->has_writes());
  if (!error) {
    report_.used.push_back(step.name);
    if (report_.error) report_.tolerated.push_back(*std::exchange(report_.error, std::nullopt));
    return;
  }
  progress.error = error;
  undo_newest_ = step.undo_name.has_value();
  for (Error& undo : std::exchange(error->failed_undos, {})) failed_undos_.push_back({std::move(undo)});
  if (error->kind == ErrorKind::cancelled) return stop_with(std::move(*error));
  if (!step.required) return side_errors().push_back(std::move(*error));
  stop_with(std::move(*error));
  failed_root_ = step.root;
}

void PipelineRun::apply_undo(std::size_t index, std::optional<Error> error, bool recalled) {
  const auto earlier = std::ranges::find(failed_undos_, index, &FailedUndo::step);
  if (error) {
    FailedUndo& failed = earlier == failed_undos_.end() ? failed_undos_.emplace_back() : *earlier;
    failed = {std::move(*error), index, recalled};
    return;
  }
  if (earlier != failed_undos_.end()) failed_undos_.erase(earlier);
  StepProgress& progress = progress_[index];
  if (progress.error && !progress.error->failed_undos.empty()) return;
  progress.may_stand = false;
  if (progress.writes) progress.writes->undone();
}

/// The error of a run speaks for all its steps, not only for the one that failed.
void PipelineRun::settle_fate(Error& error) const {
  error.maybe_applied = report_.unfinished;
  error.unrepeatable = false;
  for (std::size_t index = 0; index < steps_.size(); ++index) {
    const StepProgress& progress = progress_[index];
    if (!progress.may_stand) continue;
    error.maybe_applied = true;
    error.unrepeatable |= steps_[index].effect != Effect::keyed_write || context_.inherited.key_is_fresh ||
                          course_of(index) == Course::chosen ||
                          (progress.writes && progress.writes->forbids_repeat()) ||
                          (progress.error && progress.error->unrepeatable);
  }
}

void PipelineRun::stop_with(Error error) {
  if (report_.error) error.suppressed.push_back(std::move(*report_.error));
  report_.error = std::move(error);
  failed_root_.reset();
}

PipelineReport PipelineRun::finish(const Hook& escalate, const Hook& finally) {
  if (report_.unfinished) stop_with(*log_->write_error());
  for (FailedUndo& undo : failed_undos_) report_.failed_undos.push_back(std::move(undo.error));
  if (report_.error) {
    settle_fate(*report_.error);
    std::vector<Error>& failed = report_.error->failed_undos;
    failed.insert(failed.end(), report_.failed_undos.begin(), report_.failed_undos.end());
  }
  if (!ended_before_) close(escalate);
  if (finally) finally(report_);
  // A run that an earlier start finished stays a success, whatever the sink does now.
  if (sink_.thrown() && report_.error) std::rethrow_exception(sink_.thrown());
  return std::move(report_);
}

void PipelineRun::close(const Hook& escalate) {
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
