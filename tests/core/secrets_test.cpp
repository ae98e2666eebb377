#include <gtest/gtest.h>

#include "core/model/credential_names.hpp"
#include "harness/run/scenario_secrets.hpp"

namespace brownout {
namespace {

TEST(Secrets, AreKnownByTheLastWordOfTheirName) {
  for (const char* name :
       {"DD-APPLICATION-KEY", "x-functions-key", "consumer_key", "appKey", "X-JWT", "auth[token]"}) {
    EXPECT_TRUE(is_credential_name(name)) << name;
  }
  for (const char* name : {"Idempotency-Key", "pageToken", "max_tokens", "author", "monkey"})
    EXPECT_FALSE(is_credential_name(name)) << name;
}

TEST(Secrets, AreLearntFromACommandLine) {
  Secrets secrets;
  learn_from_command(secrets,
                     {"curl", "-u", "bob:first-1", "-b", "sid=second-2", "--oauth2-bearer", "third-3", "-H",
                      R"(Authorization: Digest a="b", c="fourth")", "python3", "-u", "client.py"});
  EXPECT_EQ(secrets.scrub(R"(first-1 second-2 third-3 a="b", c="fourth" client.py)"),
            "[redacted] [redacted] [redacted] [redacted] client.py");
}

TEST(Secrets, AreLearntFromAScript) {
  Secrets secrets;
  learn_from_command(
      secrets, {"sh", "-c", "curl -ubob:first-1 $URL; (curl -u 'ann:second 2'); app --token $MY_TOKEN"});
  EXPECT_EQ(secrets.scrub("first-1, second 2, $MY_TOKEN"), "[redacted], [redacted], $MY_TOKEN");
}

TEST(Secrets, AreHiddenByTheirValueAndByTheirName) {
  Secrets secrets;
  for (const char* value : {"hunter2-long", "hunter2-longer", "hunter3"}) secrets.learn(value);
  EXPECT_EQ(secrets.scrub("a hunter2-longer, hunter2-long. hunter2 hunter3!"),
            "a [redacted], [redacted]. hunter2 [redacted]!");
  EXPECT_EQ(secrets.scrub("> Authorization: Bearer abc\n?page=2&api_key=x&q=1"),
            "> Authorization: [redacted]\n?page=2&api_key=[redacted]&q=1");
  EXPECT_EQ(secrets.scrub(R"({"password": "a b", "max_tokens": 5, "key": "k"})"),
            R"({"password": "[redacted]", "max_tokens": 5, "key": "k"})");
  EXPECT_EQ(secrets.scrub("Unexpected token: <, Idempotency-Key: 7"),
            "Unexpected token: <, Idempotency-Key: 7");
}

}  // namespace

}  // namespace brownout
