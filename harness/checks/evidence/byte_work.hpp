#pragma once

#include <map>

#include "harness/checks/evidence/operations.hpp"

// No ledger stands behind a tcp:// upstream, and a client that lost its connection repeats a whole
// transaction or looks at what it left. So little is certain from the bytes, and the rest is for `observe` to
// show.
namespace brownout {

class ByteWork {
 public:
  explicit ByteWork(const CallWork& work);

  Interval done_of(const Operation& operation) const;
  /// Nobody needs it to get through, or the client gave it up with no fault.
  static bool is_housekeeping(const Operation& operation);
  /// The server gave something up for it, which never came.
  static bool lost_what_it_took(const Operation& operation);
  /// A write that stands, lost its answer, and was carried out again.
  const Exchange* repeated_write() const;

 private:
  using Exchanges = std::span<const Exchange* const>;

  Exchanges all_to(const std::string& upstream) const;
  /// The reference sends a kind of write of which none got through.
  bool lacks_write(const std::string& upstream) const;

  const CallWork& work_;
  std::map<std::string_view, std::vector<const Exchange*>> by_upstream_;  ///< in their order
};

}  // namespace brownout
