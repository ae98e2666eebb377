#pragma once

#include <optional>
#include <string>
#include <vector>

#include <brownout/resilience/detail/pipeline_run.hpp>

#include "record.hpp"

namespace brownout::resilience::detail {

/// A run's view of its journal: first the records of its earlier lives, to be recalled in order, and then the
/// place for new ones. Without a journal it has nothing to recall, and every write succeeds.
class RunLog {
 public:
  explicit RunLog(Persistence persistence) : persistence_(std::move(persistence)) {}

  /// Reads the journal, and restores the state. Returns the first record, which is `fresh` if there was none.
  /// Throws JournalError if the journal is of other steps, other work, or another key than the one given.
  Record open(Record fresh, bool key_is_given);

  Duration key_lifetime() const { return persistence_.key_lifetime; }

  bool resumed() const { return !records_.empty(); }
  bool caught_up() const { return recalled_ == records_.size(); }
  bool is_next(Record::Kind kind, const std::string& subject) const;
  /// The next old record, if it is this one.
  std::optional<Record> recall(Record::Kind kind, const std::string& subject = {});
  /// Throws JournalError if old records are left, since the run is about to do something new.
  void require_caught_up() const;

  /// Adds the state. After one write has failed, all do.
  bool write(Record record);
  const std::optional<Error>& write_error() const { return write_error_; }

 private:
  void read_records();
  void require_same_work(bool key_is_given) const;
  void restore_state() const;
  [[noreturn]] void refuse(std::size_t index, std::string_view why) const;

  Persistence persistence_;
  std::vector<Record> records_;
  std::size_t recalled_ = 0;
  std::optional<Error> write_error_;
};

}  // namespace brownout::resilience::detail
