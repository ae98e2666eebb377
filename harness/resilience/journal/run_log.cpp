#include "run_log.hpp"

#include <brownout/resilience/detail/callable.hpp>
#include <fmt/format.h>

namespace brownout::resilience::detail {

Record RunLog::open(const Record& fresh, const std::string& required_key) {
  if (persistence_.journal) read_records();
  if (records_.empty()) {
    write(fresh);
    return fresh;
  }
  const Record& first = records_.front();
  if (first.kind != Record::begun) refuse(0, "it is not the beginning of a run");
  if (first.subject != fresh.subject) {
    refuse(0, fmt::format("it was written by a pipeline with other steps: [{}], where this one has [{}]",
                          first.subject, fresh.subject));
  }
  if (!required_key.empty() && required_key != first.key) refuse(0, "it is of a run with another key");
  restore_state();
  recalled_ = 1;
  return first;
}

std::optional<Record> RunLog::recall(Record::Kind kind, const std::string& subject) {
  if (caught_up()) return std::nullopt;
  if (records_[recalled_].kind != kind || records_[recalled_].subject != subject) return std::nullopt;
  return std::move(records_[recalled_++]);
}

void RunLog::require_caught_up() const {
  if (!caught_up()) refuse(recalled_, "it does not follow from the records before it");
}

bool RunLog::write(Record record) {
  if (!persistence_.journal || write_error_) return !write_error_;
  try {
    if (record.kind != Record::step_started) record.state = persistence_.save();
    persistence_.journal->append(to_text(record));
  } catch (...) {
    const Error thrown = classify(caught());
    write_error_ = Error::permanent("journal", thrown.message);
    write_error_->cause = thrown.cause;
  }
  return !write_error_;
}

void RunLog::read_records() {
  for (const std::string& text : persistence_.journal->read()) {
    try {
      records_.push_back(parse_record(text));
    } catch (const std::invalid_argument& error) {
      refuse(records_.size(), error.what());
    }
  }
}

void RunLog::restore_state() const {
  std::size_t last = records_.size() - 1;
  while (records_[last].kind == Record::step_started) --last;
  try {
    persistence_.load(records_[last].state);
  } catch (const std::exception& error) {
    refuse(last, fmt::format("its state cannot be loaded: {}", error.what()));
  }
}

void RunLog::refuse(std::size_t index, std::string_view why) const {
  throw JournalError(fmt::format("{}: record {}: {}", persistence_.journal->name(), index + 1, why));
}

}  // namespace brownout::resilience::detail
