#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <brownout/resilience/context.hpp>
#include <brownout/resilience/detail/emit.hpp>
#include <brownout/resilience/detail/nest.hpp>
#include <brownout/resilience/journal.hpp>
#include <brownout/resilience/policy.hpp>
#include <brownout/resilience/result.hpp>

namespace brownout::resilience {

struct [[nodiscard]] PipelineReport {
  std::optional<Error> error;       ///< what stopped the pipeline, with the undos that failed
  std::vector<std::string> used;    ///< the steps that succeeded, in order
  std::vector<Error> tolerated;     ///< the errors that it went on without
  std::vector<Error> failed_undos;  ///< also those of steps that it went on without
  bool escalated = false;
  bool resumed = false;     ///< its journal held an earlier start
  bool unfinished = false;  ///< its journal could not be written, so it stopped: run it again on that journal

  bool ok() const { return !error; }
  bool degraded() const { return ok() && !tolerated.empty(); }
};

namespace detail {

/// What the course of a run depends on, of one step.
struct StepShape {
  std::string name;
  Effect effect = Effect::unkeyed_write;
  bool required = false;
  std::optional<std::size_t> trigger = {};
  std::size_t root = 0;  ///< the step that it stands in for, or itself
  std::optional<std::string> undo_name = {};
};

/// A run's journal, if it has one, and the way to its state.
struct Persistence {
  Journal* journal = nullptr;
  std::string work = {};
  Duration key_lifetime = {};
  std::function<std::string()> save = {};
  std::function<void(const std::string&)> load = {};
};

struct Record;
class RunLog;

/// One run of a pipeline. It makes every decision: a driver asks `next()`, runs that, and reports how it
/// ended. The course follows from those reports alone, so a journal of them brings a run back to where it
/// was.
class PipelineRun {
 public:
  struct Move {
    std::size_t step;
    bool undo;
    Context context;
  };
  using Hook = std::function<void(const PipelineReport&)>;

  /// Throws JournalError, here or from the first `next()`.
  PipelineRun(std::vector<StepShape> steps, UndoneKeys& undone_keys, Context context,
              Persistence persistence);
  PipelineRun(PipelineRun&&) noexcept;
  ~PipelineRun();

  std::optional<Move> next();
  void step_ended(std::size_t index, Result<void> result);
  void undo_ended(std::size_t index, Result<void> result);
  /// Either hook may be empty.
  PipelineReport finish(const Hook& escalate, const Hook& finally);

 private:
  struct StepProgress {
    std::string key;
    std::optional<Error> error;
    std::shared_ptr<Nest> writes;
    bool interrupted = false;    ///< by a crash, so it may have taken effect whatever it says now
    bool may_stand = false;      ///< it may have written, and has not been undone
    bool undo_in_doubt = false;  ///< an earlier start may have carried out the undo that is under way
  };

  struct FailedUndo {
    Error error;
    std::optional<std::size_t> step = {};  ///< nothing for one inside a step
    bool is_due_again = false;             ///< it failed in an earlier start
  };

  bool abort_if_sink_threw();
  std::optional<std::size_t> next_step();
  Course course_of(std::size_t index) const;
  bool may_stand_in(const StepShape& step) const;
  std::optional<Move> start_step(std::size_t index);
  bool may_repeat(std::size_t index, const Record& started) const;
  std::optional<Move> start_undo();
  std::optional<Move> retry_failed_undo();
  void recall_ending();
  Move undo_move(std::size_t index, bool in_doubt);
  void apply_step(std::size_t index, std::optional<Error> error);
  void apply_undo(std::size_t index, std::optional<Error> error, bool recalled);
  void settle_fate(Error& error) const;
  void stop_with(Error error);
  void close(const Hook& escalate);
  void hand_over(const Hook& escalate);
  std::vector<Error>& side_errors() { return report_.error ? report_.error->suppressed : report_.tolerated; }

  std::vector<StepShape> steps_;
  UndoneKeys* undone_keys_;
  Context context_;
  SinkGuard sink_;
  std::unique_ptr<RunLog> log_;
  std::vector<StepProgress> progress_;
  std::vector<std::size_t> undos_;  ///< the steps whose undos are due, oldest first
  std::vector<FailedUndo> failed_undos_;
  std::size_t position_ = 0;
  std::optional<std::size_t> failed_root_;  ///< the required step whose stand-ins may still save the run
  bool undo_newest_ = false;
  bool has_moved_ = false;  ///< in this start
  bool ended_before_ = false;
  bool aborted_ = false;
  PipelineReport report_;
};

/// For attempts that would share one state on several threads.
Policy without_hedge(const Policy& policy);

}  // namespace detail
}  // namespace brownout::resilience
