#include <brownout/resilience/curl.hpp>
#include <openssl/ssl.h>

// Beast is slow to compile, and other tests do that.
#if !__has_include(<brownout/resilience/beast.hpp>) || !__has_include(<boost/beast/http/parser.hpp>)
#error brownout::beast must bring its headers
#endif

namespace rs = brownout::resilience;

int main() {
  const auto reply = rs::curl::send(rs::Policy(), {.url = "no URL"});
  return !reply && reply.error().type == "invalid_request" && TLS_client_method() ? 0 : 1;
}
