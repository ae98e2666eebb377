#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include <brownout/resilience/error.hpp>

namespace brownout::resilience::detail {

/// One fact about a run of a pipeline. As text, its members are percent-encoded words.
struct Record {
  enum Kind {
    begun,         ///< `subject` lists the steps, `key` is the run's, and `work` names what it is for
    step_started,  ///< `key` is the step's, first used at `time`; `flag` says if it is an unkeyed write
    step_ended,
    undo_ended,
    aborted,  ///< the run failed between two steps
    ended,    ///< `flag` says if it was escalated
  };

  Kind kind = begun;
  std::string subject = {};  ///< the step's name
  std::string key = {};
  bool flag = false;
  std::optional<Error> error = {};  ///< without its cause and its suppressed errors
  std::string state = {};
  std::string work = {};
  std::optional<std::chrono::sys_seconds> time = {};
};

std::string to_text(const Record& record);

/// Reads the records of one journal, in order, and brings those of v1 up to date.
class RecordReader {
 public:
  /// Throws std::invalid_argument, saying what is wrong.
  Record parse(std::string_view text);

 private:
  void migrate_from_v1(Record& record);

  bool v1_keys_honoured_ = true;
};

}  // namespace brownout::resilience::detail
