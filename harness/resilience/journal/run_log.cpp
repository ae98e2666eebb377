#include "run_log.hpp"

#include <algorithm>

#include <brownout/resilience/detail/callable.hpp>
#include <fmt/format.h>

namespace brownout::resilience::detail {

Record RunLog::open(Record fresh, bool key_is_given) {
  fresh.work = persistence_.work;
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
  if (key_is_given && fresh.key != first.key) refuse(0, "it is of a run with another key");
  require_same_work(key_is_given);
  restore_state();
  recalled_ = 1;
  return first;
}

void RunLog::require_same_work(bool key_is_given) const {
  const Record& first = records_.front();
  if (first.work == persistence_.work) return;
  if (!first.work.empty())
    refuse(0, fmt::format("it is for \"{}\", and this run is for \"{}\"", first.work, persistence_.work));
  // Records of v1 name no work. A run that is not over must go on whoever starts it, and may be given an
  // empty state for that. One that is over can be told from other work only by its key or its state.
  if (key_is_given || std::ranges::find(records_, Record::ended, &Record::kind) == records_.end()) return;
  const std::string state = persistence_.save();
  if (state != first.state && state != records_.back().state)
    refuse(0, "it is of a finished run that began with another state");
}

bool RunLog::is_next(Record::Kind kind, const std::string& subject) const {
  return !caught_up() && records_[recalled_].kind == kind && records_[recalled_].subject == subject;
}

std::optional<Record> RunLog::recall(Record::Kind kind, const std::string& subject) {
  if (!is_next(kind, subject)) return std::nullopt;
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
  RecordReader reader;
  for (const std::string& text : persistence_.journal->read()) {
    try {
      records_.push_back(reader.parse(text));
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
