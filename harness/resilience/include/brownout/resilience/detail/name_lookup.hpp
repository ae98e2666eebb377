#pragma once

#include <memory>
#include <string>
#include <vector>

#include <brownout/resilience/result.hpp>

namespace brownout::resilience::detail {

/// Looks up a host on a thread that nobody waits for, since getaddrinfo cannot be interrupted.
class NameLookup {
 public:
  static constexpr int most_at_once = 256;

  /// It fails at once if too many are under way. Throws std::system_error.
  NameLookup(const std::string& host, const std::string& port);

  /// A new descriptor, which the caller owns, that becomes readable when the look-up has ended.
  int open_signal() const;
  /// The bytes of each `sockaddr`, once it has ended.
  Result<std::vector<std::string>> addresses() const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace brownout::resilience::detail
