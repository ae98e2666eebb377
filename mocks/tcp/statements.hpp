#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/exchange_detail.hpp"

// The words of SQL and of Redis. Only words of a fixed list leave here, so no password can.
namespace brownout {

struct Statement {
  enum class Step { none, begins, commits, rolls_back };

  std::string_view name = "BYTES";
  Purpose purpose = Purpose::unknown;
  Step step = Step::none;  ///< in a transaction
  std::uint64_t shape = 0;
};

/// Nothing unless the word is on the list, in any letter case. It has no shape yet.
std::optional<Statement> statement_named(std::string_view word);
/// By its first word, for text that no parser takes.
std::optional<Statement> statement_in(std::string_view text);

/// Each word of the list that is anywhere in the bytes, in upper or lower case.
std::vector<std::string> keywords_in(std::string_view bytes);

/// Whether SQL adds to the server's time of day or compares with it, as leases and delayed jobs do.
bool reckons_with_now(std::string_view sql);

}  // namespace brownout
