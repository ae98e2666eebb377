#include "tests/harness/resilience/adapters.hpp"
#include "tests/harness/resilience/certificate.hpp"

namespace brownout::resilience::test {
namespace {

ScriptedServer::Turn moved(int status, const std::string& location) {
  return kept(status, "Location: " + location);
}

TEST(Redirects, ALocationIsResolvedAgainstTheRequestsURL) {
  const detail::Url base = detail::parse_url("https://a.test:8/b/c?d");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"x", "https://a.test:8/b/x"},         {"/x?y/../z#f", "https://a.test:8/x?y/../z"},
      {"?y", "https://a.test:8/b/c?y"},      {"../../x/./y/..", "https://a.test:8/x/"},
      {"//b.test", "https://b.test/"},       {"HTTP://b.test/a b/é", "http://b.test/a%20b/%C3%A9"},
      {"x/y:z", "https://a.test:8/b/x/y:z"}, {"#f", "https://a.test:8/b/c?d"}};
  for (const auto& [location, url] : cases) EXPECT_EQ(detail::resolve_reference(base, location).text(), url);
}

TYPED_TEST(Adapters, ARedirectTakesCredentialsToNoOtherServer) {
  const ScriptedServer other({moved(301, "/again"), kept(200)});
  const HttpHeaders headers{
      {"Authorization", "hunter2"}, {"X-Custom-Token", "hunter2"}, {"Range", "bytes=1-"}};
  EXPECT_TRUE(this->send({moved(302, "/near"), moved(307, other.url() + "/far")}, {.headers = headers}));
  EXPECT_THAT(this->requests.at(1), testing::AllOf(StartsWith("GET /near "), HasSubstr("hunter2")));
  EXPECT_THAT(other.requests(),
              testing::AllOf(SizeIs(2), testing::Each(testing::AllOf(HasSubstr("bytes=1-"),
                                                                     Not(HasSubstr("hunter2"))))));
}

TYPED_TEST(Adapters, NorAClientsCertificateNorAnythingInTheClear) {
  const CertificateFile certificate;
  const ScriptedServer plain({kept(200)});
  const ScriptedServer other({kept(200)},
                             {.certificate_file = certificate.path(), .wants_certificate = true});
  for (const ScriptedServer* target : {&plain, &other}) {
    const ScriptedServer first({moved(307, target->url())}, {certificate.path()});
    EXPECT_FALSE(
        this->ask({.url = first.url(), .ca_file = certificate.path(), .cert_file = certificate.path()}));
    EXPECT_THAT(first.requests(), Not(IsEmpty()));
    EXPECT_THAT(target->requests(), IsEmpty());
  }
}

TYPED_TEST(Adapters, AWriteIsRedirectedOnlyAsItselfAndToItsOwnServer) {
  const HttpRequest pay{.method = "POST", .body = "{}"};
  EXPECT_TRUE(this->send({moved(308, "/new"), kept(201)}, pay));
  EXPECT_THAT(this->requests.at(1), testing::AllOf(StartsWith("POST /new "), testing::EndsWith("{}")));
  EXPECT_EQ(this->send({moved(301, "/new"), kept(200)}, pay).error().status, 301);
  const ScriptedServer other({kept(201)});
  const Error error = this->send({moved(307, other.url() + "?hunter2")}, pay).error();
  EXPECT_EQ(describe(error),
            "HTTP 307: the redirect is not followed: it would send a write or a body to another server");
  EXPECT_THAT(other.requests(), IsEmpty());
}

TYPED_TEST(Adapters, AfterA303TheWriteIsDoneWhateverBecomesOfTheRead) {
  const HttpRequest pay{.method = "POST", .body = "{}"};
  EXPECT_TRUE(this->send({moved(303, "/receipt"), kept(200)}, pay));
  EXPECT_THAT(this->requests.at(1), testing::AllOf(StartsWith("GET /receipt "), Not(HasSubstr("Content-"))));
  EXPECT_TRUE(this->send({moved(303, "/receipt"), kept(429)}, pay).error().maybe_applied);
  EXPECT_THAT(this->requests, SizeIs(2));
}

TYPED_TEST(Adapters, RedirectsAreBoundedAndCanBeLeftToTheCaller) {
  EXPECT_EQ(this->send({moved(302, "/")}).error().type, "redirect");
  EXPECT_THAT(this->requests, SizeIs(11));
  EXPECT_EQ(this->send({moved(302, "file:///etc/passwd")}).error().type, "redirect");
  EXPECT_EQ(this->send({moved(302, "/")}, {.most_redirects = 0}).error().attempts, 1);
  EXPECT_EQ(this->send({moved(302, "/")}, {.also_ok = {302}}).value().status, 302);
}

}  // namespace
}  // namespace brownout::resilience::test
