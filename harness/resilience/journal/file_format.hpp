#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// A journal file is a heading, then one line for each record: 16 hex digits of checksum, a space and the
// record. Each checksum continues the one before, so a line that was removed or moved shows too.
namespace brownout::resilience::detail {

/// The whole lines of a journal file.
struct JournalText {
  std::vector<std::string> records;
  std::size_t bytes = 0;
  std::uint64_t checksum = 0xcbf29ce484222325;

  /// What to write after `bytes` to add the record.
  std::string line_for(std::string_view record) const;
  void add(std::string_view record);
};

/// Leaves out a torn last line. Throws JournalError for any other damage.
JournalText parse_journal(std::string_view text, const std::string& path);

}  // namespace brownout::resilience::detail
