#pragma once

#include <string>
#include <string_view>

#include <brownout/resilience/context.hpp>
#include <brownout/resilience/http.hpp>
#include <brownout/resilience/policy.hpp>
#include <brownout/resilience/result.hpp>

// The decisions of an HTTP call, apart from its I/O. The adapters and brownout's workflows share them.
namespace brownout::resilience::detail {

enum class MethodKind { read, idempotent_write, write };

MethodKind kind_of_method(std::string_view method);

/// Why no whole reply came.
enum class TransferFault {
  unreachable,  ///< nothing was sent
  certificate,
  broken,
  not_http,
  too_long,
};

Error transfer_error(TransferFault fault, std::string message);

inline constexpr std::size_t longest_head = 64 << 10;

struct Url {
  bool secure = false;
  std::string authority;  ///< as the Host header has it
  std::string host;       ///< an IPv6 address is without its brackets
  std::string port;
  std::string target;
};

/// Throws std::invalid_argument, without the URL in its message: a query may hold a credential.
Url parse_url(std::string_view text);

/// A request that is ready to be sent as often as its policy says.
struct HttpCall {
  HttpRequest request;  ///< with its key among its headers
  Url url;
  Policy policy;
  Context context;
};

/// An `invalid_request` if it could not be sent as it stands.
Result<HttpCall> prepare_call(HttpRequest request, const Policy& policy, Context context);

/// What a whole reply means for the request.
Result<HttpReply> judge_reply(const HttpRequest& request, HttpReply reply, Date now);

/// One attempt under an outer policy, which must not repeat what the request itself would not.
Result<HttpCall> prepare_attempt(HttpRequest request, const Attempt& attempt);
Result<HttpReply> for_outer_policy(const HttpCall& call, Result<HttpReply> result);

}  // namespace brownout::resilience::detail
