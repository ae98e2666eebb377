#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace brownout {

/// Failures that do not break the gate.
struct AcceptedEntry {
  std::optional<std::string> scenario;  ///< nothing for all
  std::string file;                     ///< of that scenario, where others have its name
  std::vector<std::string> checks;
  std::optional<std::vector<std::string>>
      routes;  ///< nothing for all; empty for a failure that is about none
  std::optional<std::vector<std::string>>
      requests;  ///< of an audit's aimed scenarios, only those aimed at these
  std::string reason;
  std::optional<std::chrono::year_month_day> until;  ///< its last day

  std::string place;          ///< "file:line"
  std::string comments;       ///< the lines above it
  std::string written;        ///< its own lines, to be saved as they are
  std::size_t routes_at = 0;  ///< where the list of its routes stands in those
  std::size_t routes_length = 0;

  /// Also from its lines, which otherwise stay as they are.
  void erase_routes(const std::vector<std::string>& sound);
};

struct AcceptedList {
  std::string heading;  ///< all that comes before its entries
  std::vector<AcceptedEntry> entries;
};

/// Throws BadInput.
AcceptedList load_accepted(const std::filesystem::path& file);
AcceptedList parse_accepted(const std::filesystem::path& file, std::string bytes);

std::string render_accepted(const AcceptedList& list);

/// By how it begins, so that one with a mistake in it is not taken for a scenario.
bool is_accepted_list(const std::filesystem::path& file);

/// "2027-03-31"
std::string day_text(std::chrono::year_month_day day);

}  // namespace brownout
