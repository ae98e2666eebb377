#include <dlfcn.h>
#include <netdb.h>

#include "tests/harness/resilience/adapters.hpp"

// Stands in for the system's resolver, so that no look-up leaves this process: "slow.test" is never answered,
// "shop.test" is loopback, "two.test" has 127.0.0.2 before that, and no other name is known.
extern "C" int getaddrinfo(const char* host, const char* port, const addrinfo* hints, addrinfo** found) {
  static auto* const real = reinterpret_cast<decltype(&getaddrinfo)>(::dlsym(RTLD_NEXT, "getaddrinfo"));
  addrinfo numeric = hints ? *hints : addrinfo{};
  const std::string_view name = host && (numeric.ai_flags & AI_NUMERICHOST) == 0 ? host : "";
  while (name == "slow.test") ::pause();
  numeric.ai_flags |= AI_NUMERICHOST;
  if (name != "two.test") return real(name == "shop.test" ? "127.0.0.1" : host, port, &numeric, found);
  const int code = real("127.0.0.2", port, &numeric, found);
  return code != 0 ? code : real("127.0.0.1", port, &numeric, &(*found)->ai_next);
}

namespace brownout::resilience::test {
namespace {

/// What each adapter makes of a request: "ok", or its error's type.
std::vector<std::string> endings_of(const Policy& policy, const std::string& url) {
  Rig rig;
  std::optional<Result<HttpReply>> awaited;
  rig.spawn(beast::send(policy, {.url = url}), awaited);
  rig.io.run();
  const auto ending = [](const Result<HttpReply>& result) { return result ? "ok" : result.error().type; };
  return {ending(awaited.value()), ending(curl::send(policy, {.url = url}))};
}

TEST(Lookups, DoNotOutlastATimeout) {
  EXPECT_THAT(endings_of(Policy({.retry = exact(1), .timeout = 30ms}), "http://slow.test/"),
              ElementsAre("timeout", "timeout"));
}

TEST(Lookups, LeadPastAnAddressThatIsSilent) {
  const ScriptedServer server({{reply_of(200)}});
  const std::string port = server.url().substr(server.url().rfind(':') + 1);
  const SilentPort first({asio::ip::make_address("127.0.0.2"), static_cast<std::uint16_t>(std::stoi(port))});
  EXPECT_THAT(endings_of(Policy({.timeout = 2s}), "http://two.test:" + port), ElementsAre("ok", "ok"));
}

TEST(Lookups, FindAHostOrFailAsAConnection) {
  const ScriptedServer server({{"HTTP/1.1 204 X\r\nConnection: close\r\n\r\n"}});
  const std::string port = server.url().substr(server.url().rfind(':'));
  EXPECT_THAT(endings_of(Policy::once("a"), "http://shop.test" + port), ElementsAre("ok", "ok"));
  EXPECT_THAT(server.requests(), testing::Each(HasSubstr("Host: shop.test" + port + "\r\n")));
  EXPECT_THAT(endings_of(Policy::once("a"), "http://other.test" + port),
              ElementsAre("connection", "connection"));
}

}  // namespace
}  // namespace brownout::resilience::test
