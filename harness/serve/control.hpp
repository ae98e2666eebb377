#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "mocks/http/server/connection.hpp"

namespace brownout {

/// The control URL of `serve`. It turns away whoever lacks its secret, and every web page.
class Control final : private RequestHandler {
 public:
  /// Gets the method, the path under the secret, and the body. Nothing means "ask again later".
  using Answer = std::function<std::optional<Reply>(const std::string& method, const std::string& path,
                                                    const std::string& body)>;

  Control(Clock& clock, Network& network, const std::string& host);

  std::string url() const;
  /// Answers what is waiting. This is done apart from the event loop's handlers, since it may replace the
  /// upstreams.
  void answer_waiting(const Answer& answer);
  bool has_waiting() const { return !waiting_.empty(); }

 private:
  struct Waiting final : Sender::Source {
    void resume() override {}
    void detach() override { sender = nullptr; }

    Sender* sender = nullptr;
    std::string method;
    std::string path;
    std::string body;
  };

  void dispatch(const ConnectionInfo& info, const Request& request, Duration start, Sender& sender,
                int& id) override;
  void abandoned(const ConnectionInfo&, const Request&, Duration) override {}
  void refused(const ConnectionInfo&, std::string_view) override {}
  void finished(int, Ending, int, Duration) override {}
  bool buffered(std::size_t, std::size_t) override { return true; }
  bool keeps_long_bodies(std::size_t) const override { return false; }

  std::string host_;
  std::string secret_;
  std::list<Waiting> waiting_;
  std::list<std::optional<Connection>> connections_;
  std::unique_ptr<Listener> listener_;
};

}  // namespace brownout
