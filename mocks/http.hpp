#pragma once

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mocks/random.hpp"

namespace brownout {

using Pairs = std::vector<std::pair<std::string, std::string>>;

/// The first value of a header, whatever the case of its name.
std::optional<std::string_view> find_header(const Pairs& headers, std::string_view name);
void set_header(Pairs& headers, std::string_view name, std::string value);
void erase_header(Pairs& headers, std::string_view name);

/// The start of a request or of a reply.
struct Head {
  std::string method;
  std::string target;
  int status = 0;
  Pairs headers;
  std::optional<std::uint64_t> length;
  bool keep_alive = true;
  bool knows_chunks = true;  ///< HTTP/1.1
};

struct Request {
  Head head;
  std::string body;                 ///< up to limits::body_in_memory
  std::shared_ptr<std::FILE> rest;  ///< what follows that, if the request may have to be passed on
  std::uint64_t body_bytes = 0;
  std::uint64_t body_digest = empty_digest;
};

struct Reply {
  int status = 200;
  Pairs headers;
  std::string body;
  bool streamed = false;  ///< sent in chunks, with no length promised
  int tokens = 0;
};

Reply json_reply(int status, std::string body);
/// A JSON reply whose only field is `error`.
Reply error_reply(int status, std::string_view message);
Reply event_stream(std::string events);
/// One server-sent event. An empty name leaves out the `event:` line.
std::string format_event(std::string_view name, std::string_view data);

/// A 4xx that no retry can cure.
constexpr bool is_permanent(int status) {
  return status >= 400 && status < 500 && status != 408 && status != 409 && status != 425 && status != 429;
}
constexpr bool allows_body(int status) { return status >= 200 && status != 204 && status != 304; }
constexpr bool is_write(std::string_view method) {
  return method != "GET" && method != "HEAD" && method != "OPTIONS" && method != "TRACE";
}

std::string_view reason_phrase(int status);
void append_headers(std::string& out, const Pairs& headers);

enum class DateSpelling { standard, rfc850, asctime };
std::string http_date(std::chrono::sys_seconds moment, DateSpelling spelling = DateSpelling::standard);

}  // namespace brownout
