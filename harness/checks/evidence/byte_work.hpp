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
  /// A write that stands at once, reached the server, lost its answer, and reached it again.
  const Exchange* repeated_write() const;

 private:
  /// What a call got through to one server. Each number is that of the latest such exchange.
  struct GotThrough {
    std::map<std::string_view, int> reached;  ///< by name
    std::map<std::string_view, int> answered;
    std::map<std::uint64_t, int> answered_bytes;  ///< by digest
    int any_answer = 0;
    int statement = 0;       ///< a write that needs a COMMIT
    int answer_to_work = 0;  ///< to more than signing in
    /// The reference sends a kind of write of which none got through.
    bool lacks_write = false;

    bool made_good(const Exchange& lost, int place) const;
  };

  const CallWork& work_;
  std::map<std::string_view, GotThrough> by_upstream_;
};

}  // namespace brownout
