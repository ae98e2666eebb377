#pragma once

#include <unordered_map>

#include "mocks/routing/parsed_request.hpp"

namespace brownout {

/// The conditions that a mock's writes have made false: "only if it is not there", and "only if it still has
/// this version". A mock knows nothing else of a thing's state, so each call has its own.
class Conditions {
 public:
  enum class Finding {
    holds,
    is_false,
    was_read_again,  ///< the mock has handed the old version out once more, so the client takes it for
                     ///< current
  };

  /// `run` holds the effects, and the exchanges so far.
  Finding on(const ParsedRequest& parsed, const Exchange& exchange, const Run& run) const;
  /// Notes a request that was carried out. True if it had a condition.
  bool note(const ParsedRequest& parsed, const Exchange& exchange);
  /// The effect of the write that made this one's condition false, or 0.
  int effect_before(const ParsedRequest& parsed, const Exchange& exchange) const;
  /// What a PUT with a condition has put at the path of this request.
  const Reply* stored_at(const Exchange& exchange) const;
  /// Those of routes with `expires` hold again.
  void expire();

 private:
  struct Write {
    std::uint64_t version = 0;  ///< 0 if the thing was not to be there
    std::uint64_t payload = 0;
    int exchange = 0;
    int effect = 0;
    bool expires = false;
    std::optional<Reply> stored;
  };
  const Write* earlier_than(const ParsedRequest& parsed, const Exchange& exchange) const;

  std::unordered_map<std::uint64_t, Write> by_thing_;
};

}  // namespace brownout
