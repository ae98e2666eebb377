#include "harness/subjects/mcp_stdio.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <list>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <fmt/format.h>

#include "core/base/descriptor_path.hpp"
#include "core/base/placeholders.hpp"
#include "mocks/apis/api.hpp"
#include "mocks/apis/mcp/mcp.hpp"
#include "mocks/http/v1/fetch.hpp"
#include "mocks/limits.hpp"

namespace brownout {
namespace {

class StdioBridge {
 public:
  explicit StdioBridge(Origin origin) : origin_(std::move(origin)) {}

  int run() {
    read_input();
    io_.run();
    return code_;
  }

 private:
  struct Passed {
    std::optional<Fetch> fetch;
    Head head;
    std::string body;
  };

  /// Once its input has ended, it still answers what it was asked.
  void read_input() {
    input_.async_read_some(boost::asio::buffer(buffer_),
                           [this](boost::system::error_code error, std::size_t size) {
                             line_.append(buffer_.data(), size).append(error ? "\n" : "");
                             for (auto end = line_.find('\n', line_.size() - std::max<std::size_t>(size, 1));
                                  end != std::string::npos; end = line_.find('\n')) {
                               if (!trimmed(std::string_view(line_).substr(0, end)).empty())
                                 pass_on(line_.substr(0, end));
                               line_.erase(0, end + 1);
                             }
                             if (line_.size() > limits::body_in_memory) return die();
                             error ? input_.close() : read_input();
                           });
  }

  void pass_on(std::string line) {
    const auto passed = passed_.emplace(passed_.end());
    const Pairs headers{{"Content-Type", "application/json"},
                        {"Accept", "application/json, text/event-stream"},
                        {std::string(mcp_pipe_header), "1"}};
    passed->fetch.emplace(
        *network_, origin_, nullptr,
        Request{.head = {.method = "POST", .target = "/", .headers = headers}, .body = std::move(line)},
        Fetch::Handlers{[passed](Head& head) { passed->head = std::move(head); },
                        [passed](std::string_view piece) { passed->body += piece; },
                        [this, passed](FetchError error, std::string_view) { ended(passed, error); }});
  }

  void ended(std::list<Passed>::iterator passed, FetchError error) {
    std::string text = std::move(passed->body);
    const bool is_stream = find_header(passed->head.headers, "Content-Type") == "text/event-stream";
    const bool is_answer = passed->head.status != 202;
    passed_.erase(passed);
    if (error == FetchError::not_http) return print("These bytes are no message\n");
    // Half a line is all that it gets out before it dies.
    if (error != FetchError::none) print(is_stream ? "" : text);
    if (error != FetchError::none || (is_stream && text.empty())) return die();
    if (is_stream) text.erase(0, text.find("data: ") + 6);
    std::ranges::replace(text, '\n', ' ');
    if (is_answer) print(text + "\n");
  }

  void print(const std::string& text) {
    if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) die();
  }

  void die() {
    code_ = 1;
    io_.stop();
  }

  Origin origin_;
  boost::asio::io_context io_;
  std::unique_ptr<Network> network_ = tcp_network(io_);
  boost::asio::posix::stream_descriptor input_{io_, dup(STDIN_FILENO)};
  std::array<char, 65536> buffer_{};
  std::string line_;
  std::list<Passed> passed_;
  int code_ = 0;
};

}  // namespace

bool serves_stdio(const UpstreamSpec& upstream) {
  return upstream.api && upstream.api->has_tools() && !upstream.tls && !upstream.proxy;
}

Descriptor stdio_program(const std::string& url) {
  return memory_file(fmt::format("#!/bin/sh\nexec {}/exe {} {}\n", own_proc_folder(), stdio_command,
                                 escape(url, Escaping::shell)));
}

int serve_mcp_over_stdio(const std::string& url) {
  const auto origin = parse_origin(url);
  return origin ? StdioBridge(*origin).run() : 2;
}

}  // namespace brownout
