#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <brownout/resilience/error.hpp>

namespace brownout::resilience::detail {

/// One fact about a run of a pipeline. As text, its members are percent-encoded words.
struct Record {
  enum Kind {
    begun,         ///< `subject` lists the steps, `key` is the run's, and `flag` says if keys are honoured
    step_started,  ///< `key` is the step's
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
};

std::string to_text(const Record& record);

/// Throws std::invalid_argument, saying what is wrong.
Record parse_record(std::string_view text);

}  // namespace brownout::resilience::detail
