#pragma once

#include <string>
#include <string_view>

#include <brownout/resilience/context.hpp>
#include <brownout/resilience/detail/url.hpp>
#include <brownout/resilience/http.hpp>
#include <brownout/resilience/operation.hpp>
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
  aborted,  ///< by this side
  broken,
  not_http,
  too_long,
};

Error transfer_error(TransferFault fault, std::string message);

/// Nothing was sent.
Error connect_timeout_error();

/// A proxy's answer to CONNECT.
Error tunnel_error(int status);

inline constexpr std::size_t longest_head = 64 << 10;
inline constexpr std::chrono::seconds longest_idle_connection{60};

/// One request on the wire: the call's own, or one that a redirect asks for.
struct Hop {
  HttpRequest request;  ///< with its key among its headers
  Url url;
  std::optional<Proxy> proxy;
  std::chrono::seconds longest_idle;  ///< of a connection that it may use
};

/// A request that is ready to be sent as often as its policy says.
struct HttpCall {
  Hop first;
  Policy policy;
  Effect effect;
  Context context;
};

/// An `invalid_request` if it could not be sent as it stands.
Result<HttpCall> prepare_call(HttpRequest request, const Policy& policy, Context context);

/// One attempt under an outer policy.
Result<HttpCall> prepare_attempt(HttpRequest request, const Attempt& attempt);

/// What a whole reply means for the request.
Result<HttpReply> judge_reply(const HttpRequest& request, HttpReply reply, Date now);

/// One attempt of a call, through its redirects. An adapter sends `hop()` until `take` has a result.
class HttpAttempt {
 public:
  explicit HttpAttempt(const HttpCall& call) : call_(call) {}

  const Hop& hop() const { return redirected_ ? *redirected_ : call_.first; }
  std::optional<Result<HttpReply>> take(Result<HttpReply> transferred);

 private:
  std::optional<Error> follow(HttpReply reply);

  const HttpCall& call_;
  std::optional<Hop> redirected_;
  int redirects_ = 0;
  bool applied_ = false;  ///< a 303 has said so
};

}  // namespace brownout::resilience::detail
