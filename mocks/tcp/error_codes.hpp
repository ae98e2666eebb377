#pragma once

#include <string_view>

#include "core/model/exchange_detail.hpp"

namespace brownout {

/// An error of PostgreSQL or Redis, and what a real server would give it to.
struct ErrorCode {
  enum class Answers { sign_in, work, write, write_before_commit, anything };

  std::string_view code;
  Dialect dialect = Dialect::postgres;
  Answers what = Answers::work;
  std::string_view message;
  bool is_fatal = false;

  bool answers(const SentBytes& sent) const;
};

/// Null unless it is an SQLSTATE, or one of the words with which Redis begins an error.
const ErrorCode* find_error_code(std::string_view code);

}  // namespace brownout
