#pragma once

#include <optional>

#include "mocks/faults/fault.hpp"

namespace brownout {

/// The keys that `status` and `rate_limit` share: the user's own parts of the error, and how a wait is spelt.
class ErrorMaker {
 public:
  explicit ErrorMaker(Settings& settings);

  /// Of a reply in the API's shape, or a plain one.
  Reply completed(Reply reply, const FaultContext& context, std::optional<Duration> wait) const;

 private:
  enum class Spelling { seconds, date, rfc850, asctime, ms, epoch, reset };

  void add_hint(Pairs& headers, Duration wait, const FaultContext& context) const;

  std::optional<Reply> own_;
  bool has_own_body_;
  bool has_spelling_;
  Spelling spelling_;
};

}  // namespace brownout
