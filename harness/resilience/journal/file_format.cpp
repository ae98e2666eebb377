#include "file_format.hpp"

#include <algorithm>

#include <brownout/resilience/journal.hpp>
#include <fmt/format.h>

namespace brownout::resilience::detail {
namespace {

constexpr std::string_view journal_heading = "brownout journal 1\n";
constexpr std::size_t checksum_width = 17;  // with its space

/// FNV-1a.
std::uint64_t continued_checksum(std::uint64_t checksum, std::string_view record) {
  for (const char byte : record) checksum = (checksum ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return checksum;
}

bool is_next_line(const JournalText& journal, std::string_view line) {
  return line.size() >= checksum_width &&
         line.starts_with(
             fmt::format("{:016x} ", continued_checksum(journal.checksum, line.substr(checksum_width))));
}

/// Whether the file, from `start` on, is one write of which some sectors never reached the disk. Those read
/// as zeros, which no record holds, and may come before sectors that did.
bool lacks_sectors(std::string_view file, std::size_t start) {
  constexpr std::size_t sector = 512;
  bool lacks_any = false;
  for (std::size_t at = start; at < file.size(); at += sector - at % sector) {
    std::string_view part = file.substr(at, sector - at % sector);
    if (part.find_first_not_of('\0') == std::string_view::npos) {
      lacks_any = true;
      continue;
    }
    if (at + part.size() == file.size() && part.ends_with('\n')) part.remove_suffix(1);
    if (at == 0 && part.starts_with(journal_heading)) part.remove_prefix(journal_heading.size());
    if (!std::ranges::all_of(part, [](char letter) { return letter >= ' ' && letter <= '~'; })) return false;
  }
  return lacks_any;
}

[[noreturn]] void refuse_heading(std::string_view text, const std::string& path) {
  const bool is_journal = text.starts_with(journal_heading.substr(0, journal_heading.rfind(' ') + 1));
  throw JournalError(fmt::format("{}:1: {}", path,
                                 is_journal ? "this library reads only version 1 of the journal's format"
                                            : "this is not a journal, or its heading is damaged"));
}

}  // namespace

std::string JournalText::line_for(std::string_view record) const {
  return fmt::format("{}{:016x} {}\n", bytes == 0 ? journal_heading : "",
                     continued_checksum(checksum, record), record);
}

void JournalText::add(std::string_view record) {
  records.emplace_back(record);
  bytes += (bytes == 0 ? journal_heading.size() : 0) + checksum_width + record.size() + 1;
  checksum = continued_checksum(checksum, record);
}

JournalText parse_journal(std::string_view text, const std::string& path) {
  // After a power cut, a file that grew may end in zeros where its last write should be.
  text = text.substr(0, text.find_last_not_of('\0') + 1);
  JournalText journal;
  const std::string_view file = text;
  if (journal_heading.starts_with(file) || (file.starts_with('\0') && lacks_sectors(file, 0))) return journal;
  if (!text.starts_with(journal_heading)) refuse_heading(text, path);
  text.remove_prefix(journal_heading.size());
  const auto damage = [&] {
    return JournalError(fmt::format("{}:{}: the record is damaged: it does not match its checksum", path,
                                    journal.records.size() + 2));
  };
  for (std::size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    if (!is_next_line(journal, text.substr(0, end))) {
      if (lacks_sectors(file, journal.bytes)) return journal;
      throw damage();
    }
    journal.add(text.substr(checksum_width, end - checksum_width));
    text.remove_prefix(end + 1);
  }
  // A torn line is cut short. One that is whole, and ends in another byte than a line break, is not.
  if (!text.empty() && is_next_line(journal, text.substr(0, text.size() - 1))) throw damage();
  return journal;
}

}  // namespace brownout::resilience::detail
