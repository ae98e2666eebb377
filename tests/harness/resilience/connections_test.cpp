#include "tests/harness/resilience/adapters.hpp"
#include "tests/harness/resilience/certificate.hpp"

// How the adapters make, keep and lose connections.
namespace brownout::resilience::test {
namespace {

TYPED_TEST(Adapters, RequestsOfEveryKindShareAConnection) {
  const CertificateFile certificate;
  const ScriptedServer plain({kept(503), kept(200)});
  const ScriptedServer secure({kept(503), kept(200)}, {certificate.path()});
  for (const std::string method : {"GET", "POST", "HEAD", "PUT", "GET"}) {
    for (const ScriptedServer* server : {&plain, &secure}) {
      const std::string body = method.starts_with('P') ? "{}" : "";
      EXPECT_TRUE(
          this->ask({.method = method, .url = server->url(), .body = body, .ca_file = certificate.path()}));
      EXPECT_THAT(server->requests().back(),
                  testing::AllOf(StartsWith(method), testing::EndsWith("\r\n\r\n" + body)));
    }
  }
  EXPECT_EQ(plain.connections() + secure.connections(), 2U);
  EXPECT_EQ(this->ask({.url = secure.url()}).error().type, "certificate") << "it was trusted by another file";
}

TYPED_TEST(Adapters, AConnectionThatDiedWhileIdleCostsNoAttempt) {
  const CertificateFile certificate;
  const ScriptedServer plain({kept(201)});
  const ScriptedServer secure({kept(201)}, {certificate.path()});
  this->policy = Policy::once("a");
  for (const ScriptedServer* server : {&plain, &secure, &plain, &secure}) {
    EXPECT_TRUE(this->ask({.method = "POST", .url = server->url(), .ca_file = certificate.path()}));
    server->drop_connections();
  }
  EXPECT_EQ(plain.requests().size() + secure.requests().size(), 4U);
}

TYPED_TEST(Adapters, AConnectionThatDiesUnderAWriteDoesNotRepeatIt) {
  const ScriptedServer server({kept(200), {""}, kept(201)});
  EXPECT_TRUE(this->ask({.url = server.url()}));
  const Error error = this->ask({.method = "POST", .url = server.url(), .body = "{}"}).error();
  EXPECT_EQ(std::pair(error.type, error.maybe_applied), std::pair(std::string("connection"), true));
  EXPECT_THAT(server.requests(), SizeIs(2));
}

TYPED_TEST(Adapters, AWriteWhoseConnectTimesOutIsRetried) {
  const SilentPort port;
  const HttpRequest pay{.method = "POST", .url = port.url()};
  const Policy limited({.retry = {.base = 0s}, .timeout = 20ms});
  for (const Error& error :
       {this->ask({.method = "POST", .url = port.url(), .connect_timeout = 20ms}).error(),
        this->finish(this->start(limited, pay)).error(),
        this->send_under(limited, Effect::unkeyed_write, pay).error()}) {
    EXPECT_EQ(std::tuple(error.attempts, error.maybe_applied), std::tuple(3, false)) << describe(error);
  }
}

TYPED_TEST(Adapters, ARefusalIsSeenWhileTheBodyIsStillGoingOut) {
  const std::string body(std::size_t{32} << 20, 'x');
  const Error error =
      this->send({{kept(413).bytes, ScriptedServer::is_deaf}}, {.method = "POST", .body = body}).error();
  EXPECT_EQ(error.status, 413);
}

TYPED_TEST(Adapters, AClientsCertificateIsShownOnlyWhenItIsGiven) {
  const CertificateFile certificate;
  const ScriptedServer server({kept(200)},
                              {.certificate_file = certificate.path(), .wants_certificate = true});
  const auto with = [&](const std::string& cert_file, const std::string& key_file = {}) {
    return this->ask(
        {.url = server.url(), .ca_file = certificate.path(), .cert_file = cert_file, .key_file = key_file});
  };
  EXPECT_EQ(with(certificate.path(), CertificateFile().path()).error().type, "certificate");
  EXPECT_TRUE(with(certificate.path()));
  EXPECT_FALSE(with(""));
  EXPECT_TRUE(with(certificate.path(), certificate.path()));
  EXPECT_EQ(with(certificate.path() + ".missing").error().type, "certificate");
  EXPECT_THAT(server.requests(), SizeIs(2));
}

std::string with_password(const ScriptedServer& proxy) { return "http://me:p%40ss@" + proxy.url().substr(7); }

TYPED_TEST(Adapters, AProxyIsAskedForThePlainURL) {
  const ScriptedServer proxy({kept(200)});
  EXPECT_TRUE(this->ask({.url = "http://far.test/a?b", .proxy = with_password(proxy)}));
  EXPECT_THAT(proxy.requests(),
              ElementsAre(testing::AllOf(StartsWith("GET http://far.test/a?b HTTP/1.1\r\n"),
                                         HasSubstr("Proxy-Authorization: Basic bWU6cEBzcw==\r\n"))));
}

TYPED_TEST(Adapters, AProxysTunnelKeepsEachSidesCredentialsFromTheOther) {
  const CertificateFile certificate;
  const ScriptedServer proxy(
      {{reply_of(407)}, {reply_of(502)}, {"HTTP/1.1 200 OK\r\n\r\n", ScriptedServer::starts_tls}, kept(201)},
      {.certificate_file = certificate.path(), .from_start = false});
  const HttpRequest pay{.method = "POST",
                        .url = "https://127.0.0.1:9/pay",
                        .headers = {{"Authorization", "hunter2"}},
                        .ca_file = certificate.path(),
                        .proxy = with_password(proxy)};
  EXPECT_EQ(describe(this->ask(pay).error()), "the proxy opened no tunnel: HTTP 407");
  EXPECT_TRUE(this->ask(pay));
  const auto tunnel = testing::AllOf(StartsWith("CONNECT 127.0.0.1:9 "), HasSubstr("bWU6cEBzcw=="),
                                     Not(HasSubstr("hunter2")));
  EXPECT_THAT(proxy.requests(),
              ElementsAre(tunnel, tunnel, tunnel,
                          testing::AllOf(StartsWith("POST /pay "), Not(HasSubstr("Proxy-")))));
}

TEST(Proxies, FollowTheVariablesThatCurlReads) {
  const int status = in_child([] {
    ::clearenv();
    ::setenv("HTTP_PROXY", "cgi.test", 1);
    ::setenv("HTTPS_PROXY", "tls.test:3128", 1);
    ::setenv("no_proxy", "shop.test, 10.1.0.0/16,::1", 1);
    std::string chosen;
    for (const char* url : {"http://a.test", "https://a.test", "https://api.shop.test",
                            "https://workshop.test", "https://10.1.2.3", "https://10.2.0.1", "https://[::1]"})
      chosen += detail::proxy_for(detail::parse_url(url), {}) ? 'p' : '-';
    return chosen == "-p-p-p-" && !detail::proxy_for(detail::parse_url("https://a.test"), "") ? 0 : 1;
  });
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace brownout::resilience::test
