#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/random.hpp"
#include "core/model/http_rules.hpp"
#include "mocks/http/headers.hpp"

namespace brownout {

/// The start of a request or of a reply.
struct Head {
  std::string method;
  std::string target;
  int status = 0;
  Pairs headers;
  std::optional<std::uint64_t> length;
  bool keep_alive = true;
  bool knows_chunks = true;  ///< HTTP/1.1
  std::int32_t stream = 0;   ///< its id in HTTP/2, and otherwise 0
};

struct Request {
  Head head;
  std::string body;                 ///< up to limits::body_in_memory
  std::shared_ptr<std::FILE> rest;  ///< what follows that, if the request may have to be passed on
  std::uint64_t body_bytes = 0;
  std::uint64_t body_digest = empty_digest;
  bool is_open = false;  ///< more of its body may follow, through its Sender
};

struct Reply {
  int status = 200;
  Pairs headers;
  std::string body;
  bool streamed = false;      ///< sent in chunks, with no length promised
  std::optional<int> tokens;  ///< that a mock model has used for it
  Pairs trailers;
  /// In place of `body`, a part of a large file that all replies share.
  std::shared_ptr<const std::string> file;
  std::string_view file_part;

  std::string_view content() const { return file ? file_part : body; }
  /// For whatever reads or changes `body`.
  void copy_file_to_body() {
    if (file) body = file_part;
    file.reset();
  }
};

/// By its type, or as a stream of events, which hold JSON.
bool is_json(const Reply& reply);

Reply json_reply(int status, std::string body);
/// A JSON reply whose only field is `error`.
Reply error_reply(int status, std::string_view message);
/// What a proxy sends with a 200 in place of the real reply.
Reply html_page();
std::string_view reason_phrase(int status);

}  // namespace brownout
