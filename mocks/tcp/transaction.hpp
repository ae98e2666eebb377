#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "mocks/tcp/dialogue.hpp"

namespace brownout {

/// Follows the transactions of one connection, so that a write stands only once it is committed.
class Transaction {
 public:
  using Sent = std::shared_ptr<SentBytes>;

  /// Fills in what is said, by the weightiest of its statements, and gives its name. `begun` counts the
  /// transactions of the run.
  std::string_view describe(const Said& said, const Sent& sent, int& begun);
  void reached_server(const Sent& sent);
  /// An `is_idle` write is one of a poller, which found no row.
  void answered(const Sent& sent, const Heard& heard, bool is_idle);

  /// Before the latest that was said.
  bool was_open() const { return was_open_; }

 private:
  void describe_commit(SentBytes& commit);

  int number_ = 0;  ///< of the one that is open
  bool was_open_ = false;
  std::vector<Sent> writes_;
  std::vector<Sent> committed_;    ///< by the latest COMMIT
  bool changes_anything_ = false;  ///< that COMMIT
};

}  // namespace brownout
