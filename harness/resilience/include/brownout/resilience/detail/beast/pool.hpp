#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>

#include <boost/asio/execution_context.hpp>
#include <brownout/resilience/detail/beast/connection.hpp>

namespace brownout::resilience::detail {

/// The idle connections of one io_context or thread pool. They keep it from nothing, and end with it.
class BeastPool final : public asio::execution_context::service {
 public:
  static inline asio::execution_context::id id;

  explicit BeastPool(asio::execution_context& context) : service(context) {}

  /// The same for requests that may share a connection.
  static std::string route_of(const Hop& hop) {
    std::string route = hop.url.authority;
    if (hop.url.secure) route.append(1, '\0').append(tls_settings_of(hop.request));
    if (hop.proxy) route.append(1, '\n').append(hop.proxy->text);
    return route;
  }

  /// The one that was used last, or null.
  std::shared_ptr<BeastConnection> take(const std::string& route, Duration longest_idle) {
    while (std::shared_ptr<BeastConnection> connection = take_newest(route, longest_idle)) {
      if (connection->is_quiet()) return connection;
    }
    return nullptr;
  }

  void put(std::string route, std::shared_ptr<BeastConnection> connection) {
    const Moment now = std::chrono::steady_clock::now();
    const std::lock_guard lock(mutex_);
    idle_.push_back({std::move(route), std::move(connection), now});
    while (idle_.size() > most_idle || now - idle_.front().since > longest_idle_connection) idle_.pop_front();
  }

 private:
  static constexpr std::size_t most_idle = 256;

  struct Idle {
    std::string route;
    std::shared_ptr<BeastConnection> connection;
    Moment since;
  };

  void shutdown() override { idle_.clear(); }

  std::shared_ptr<BeastConnection> take_newest(const std::string& route, Duration longest_idle) {
    const Moment now = std::chrono::steady_clock::now();
    const std::lock_guard lock(mutex_);
    const auto newest = std::ranges::find(idle_.rbegin(), idle_.rend(), route, &Idle::route);
    if (newest == idle_.rend()) return nullptr;
    // One that is too old is closed, since the connection that is opened for this request takes its place.
    std::shared_ptr<BeastConnection> connection =
        now - newest->since <= longest_idle ? newest->connection : nullptr;
    idle_.erase(std::next(newest).base());
    return connection;
  }

  std::mutex mutex_;
  std::deque<Idle> idle_;  ///< oldest first
};

}  // namespace brownout::resilience::detail
