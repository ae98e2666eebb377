#include <gtest/gtest.h>

#include "core/base/text.hpp"
#include "core/secrets/names.hpp"
#include "harness/scenario/scenario_secrets.hpp"

namespace brownout {
namespace {

TEST(Secrets, AreKnownByTheWordsOfTheirName) {
  for (const char* name : {"DD-APPLICATION-KEY", "x-functions-key", "consumer_key", "appKey", "X-JWT",
                           "auth[token]", "DB_PASS", "SECRET_KEY_BASE", "API_KEY_PROD", "PGPASSWORD",
                           "clientSecret", "AWSSecretKey", "JSESSIONID", "STRIPE_KEY_LIVE", "TOKEN_2"}) {
    EXPECT_TRUE(is_credential_name(name)) << name;
  }
  for (const char* name : {"Idempotency-Key", "pageToken", "max_tokens", "author", "monkey", "sort_key",
                           "partitionKey", "TOKEN_URL", "PASSWORD_FILE", "token_type", "SSH_AUTH_SOCK",
                           "XDG_SESSION_CLASS", "boarding_pass", "keyword", "passenger"}) {
    EXPECT_FALSE(is_credential_name(name)) << name;
  }
}

TEST(Secrets, UnderAnUnclearNameNeedAValueThatLooksThePart) {
  for (const char* value : {"orders", "created_at", "reports/2024/summary.csv", "20240131"})
    EXPECT_FALSE(is_credential("key", value)) << value;
  for (const char* value : {"b6907d289e10", "xKfPqWzLmN"}) EXPECT_TRUE(is_credential("key", value)) << value;
}

TEST(Secrets, AreFoundInTextOfAnyUsualKind) {
  const std::string secret = "Madeup0123456789xyz";
  for (const std::string_view form :
       {"redis://:@@@host/0", "https://@@@host/1", "Server=db;Password=@@;Pooling=true", "{'api_key': '@@'}",
        R"("{\"password\":\"@@\"}")", "<wsse:Password>@@</wsse:Password>", "db:\n  password: @@\n",
        "token = \"@@\"", "sent Bearer @@.", "map[X-Api-Key:[\"@@\"]]",
        "-----BEGIN PRIVATE KEY-----\n@@\n-----END"}) {
    std::string text(form);
    text.replace(text.find("@@"), 2, secret);
    Secrets secrets;
    secrets.learn_in(text);
    EXPECT_EQ(secrets.scrub(secret), "[redacted]") << text;
  }
}

TEST(Secrets, GoOnAfterAQuoteWithinThem) {
  for (const char* text :
       {"password=ab1'MADEUP x", R"(password=ab1"MADEUP&a=b)", "password='ab1''MADEUP' x",
        R"({"url":"db://bob:ab1\"MADEUP@host"})", R"(--token ab1'MADEUP)", R"(db://bob:ab1"MADEUP@host)",
        R"({"dsn":"password=ab1\"MADEUP"})", R"(Cookie: id="MADEUP1234")"})
    EXPECT_EQ(Secrets().scrub(text).find("MADEUP"), std::string::npos) << text;
  EXPECT_EQ(Secrets().scrub(R"({"dsn":"password=ab1cd2","at":"http://a.test","to":"b@c"})"),
            R"({"dsn":"password=[redacted]","at":"http://a.test","to":"b@c"})");
}

TEST(Secrets, AreKnownByTheirNeighbours) {
  for (const char* text : {R"({"Name":"/prod/db/password","Value":"MADEUP-1"})",
                           R"({"Value": "MADEUP-1", "Type": "SecureString"})",
                           R"({'key': 'mode', 'value': 'MADEUP-1', 'sensitive': true})",
                           R"(<meta name="csrf-token" content="MADEUP-1">)",
                           R"(<input value='MADEUP-1' type='hidden' name='_csrf'>)", "X-XSRF: MADEUP-1",
                           "+ mysql -u bob -pMADEUP shop", "mysqldump -p'MADE UP' shop"})
    EXPECT_EQ(Secrets().scrub(text).find("MADE"), std::string::npos) << text;
  for (const char* text :
       {R"([{"Name":"password"},{"Name":"/prod/db/host","Type":"String","Value":"db-1.test"}])",
        R"({"role":"user","content":"my password"})", "mysql shop; mkdir -pv out",
        "docker run --name mysql -p3306:3306"})
    EXPECT_EQ(Secrets().scrub(text), text);
}

TEST(Secrets, AreLearntFromAScriptHoweverItQuotesThem) {
  for (const char* script :
       {R"(curl -u 'bob:ab1'\''MADEUP' $URL)", R"(curl -u 'bob:ab1'"'"'MADEUP' $URL)",
        R"(curl -u "bob:ab1\"MADEUP" $URL)", R"(curl -u bob:ab1\'MADEUP $URL)", "sshpass -p MADEUP! ssh",
        "aws ssm put-parameter --value MADEUP-1 --type SecureString"}) {
    Secrets secrets;
    learn_from_command(secrets, {"sh", "-c", script});
    EXPECT_EQ(secrets.scrub(script).find("MADEUP"), std::string::npos) << script;
  }
}

TEST(Secrets, AreFoundInThePathsAndQueriesThatAreKnownToHoldThem) {
  for (const std::string_view form :
       {"/bot1234:@@/sendMessage", "/bot1234%3A@@/getMe", "/services/T0001/B0002/@@",
        "/api/webhooks/1234/@@?wait=true", "/back?code=@@&state=1"}) {
    const auto with = [&](const char* value) { return std::string(form).replace(form.find("@@"), 2, value); };
    EXPECT_EQ(Secrets().scrub(with("MadeUpMadeUpMadeUpMadeUp")), with("[redacted]"));
  }
  for (const char* text : {"/services/billing/invoices/0123456789abcdefghijklmn", "/webhooks/12/deliveries",
                           "/webhooks/12/delivery_attempts_by_day", "/items?code=AB12CD34"})
    EXPECT_EQ(Secrets().scrub(text), text);
}

TEST(Secrets, AreHiddenHoweverTheyAreEncoded) {
  Secrets secrets;
  secrets.learn("p@ss w/ä\"+d&");
  for (const char* text : {"p%40ss%20w%2F%C3%A4%22%2Bd%26", "p@ss+w/%c3%a4%22%2bd%26",
                           R"(p@ss w\/\u00e4\"+d\u0026)", "p@ss w/ä&quot;+d&amp;"})
    EXPECT_EQ(secrets.scrub(std::string("<") + text + ">"), "<[redacted]>") << text;
}

TEST(Secrets, LeaveNoPartWhereATextWasCut) {
  const std::string secret = "0123456789abcdefghijklmnopqrstuvwxyz";
  Secrets secrets;
  secrets.learn(secret);
  EXPECT_EQ(secrets.scrub(clip("/hooks/" + secret, 20)), "/hooks/[redacted]…");
  EXPECT_EQ(secrets.scrub(clip_middle(secret, 20)), "[redacted]\n… 16 bytes left out …\n[redacted]");
  EXPECT_EQ(secrets.scrub("0123456789 alone"), "0123456789 alone");
}

TEST(Secrets, AWordOfAMessageIsNotHiddenElsewhere) {
  Secrets secrets;
  secrets.learn_in("password=required, postgres://app:postgres@db");
  EXPECT_EQ(secrets.scrub("postgres is required"), "postgres is required");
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
  EXPECT_EQ(secrets.scrub("app --password pw123\npassword: horse\n{\"password\":8473}"),
            "app --password [redacted]\npassword: [redacted]\n{\"password\":[redacted]}");
  EXPECT_EQ(secrets.scrub("Unexpected token: <, Idempotency-Key: 7"),
            "Unexpected token: <, Idempotency-Key: 7");
}

}  // namespace

}  // namespace brownout
