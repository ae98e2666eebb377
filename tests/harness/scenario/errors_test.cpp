#include <fstream>

#include <gmock/gmock.h>

#include "harness/files/scratch_folder.hpp"
#include "harness/scenario/load.hpp"
#include "tests/support/wire.hpp"

namespace brownout {
namespace {

std::string errors_in(const std::string& text, const std::filesystem::path& folder = {}) {
  try {
    load_scenario({folder / "s.toml", text});
    return "";
  } catch (const BadScenarios& errors) {
    return errors.what();
  }
}

TEST(Errors, ShowFileLineColumnSourceAndAdviceAllAtOnce) {
  EXPECT_EQ(errors_in("[[fault]]\nkind = \"status\"\nretry_afer = \"2s\"\n\n[expect]\ntimeout = 30\n"),
            R"(error: unknown key "retry_afer" in a "status" fault
 --> s.toml:3:1
  |
3 | retry_afer = "2s"
  | ^^^^^^^^^^
  = help: did you mean "retry_after"?

error: `timeout` is not a duration
 --> s.toml:6:11
  |
6 | timeout = 30
  |           ^^
  = help: it needs a unit: write "30s" or "30ms"

2 errors in scenario files.)");
}

struct Mistake {
  std::string text;
  const char* place;
  const char* said;
};

const std::string a_route = "route.api.a = { request = 'GET /a' }\n";

const std::vector<Mistake> mistakes{
    {"name = 'a'\ntime_limit = 2s", "2:", R"(put text in quotes: "2s")"},
    {"\nname = “a”", "2:", "straight quotes"},
    {"name = 'a'\n\nname = 'b'", "3:", "once"},
    {"\n\nname = \"open", "3:", "close each quote"},
    {"\nname = 'caf\xe9'", "2:12", "Latin-1"},
    {"a = " + std::string(5000, '['), "1:37", "nested more than 32"},
    {"format = 2\nfuture = true", "1:10", "install a newer one"},
    {"naem = 'a'", "1:1", R"(did you mean "name")"},
    {"\n[expects]", "2:2", R"(did you mean "expect")"},
    {"repeat = 0", "1:10", "from 1 to 10000"},
    {"repeat = 10000\nload.calls = 101", "1:10", "1,000,000 calls"},
    {"time_limit = '1,5s'", "1:14", "decimals or thousands"},
    {"time_limit = '5 fortnights'", "1:14", "not a unit"},
    {"include = 'gone.toml'", "1:11", "No such file"},
    {"[[fault]]\nfirst = 1", "1:1", "has no `kind`"},
    {"fault.kind = 'rest'", "1:14", R"(did you mean "reset")"},
    {"fault = { kind = 'hang', status = 503 }", "1:26", R"(in a "hang" fault)"},
    {"fault = { kind = 'status', probability = 20 }", "1:42", "0.2 for 20%"},
    {"fault = { kind = 'status', from = '5s', until = '2s' }", "1:49", "window is empty"},
    {"fault = { kind = 'delay' }", "1:9", R"(add delay = "2s")"},
    {"fault = { kind = 'refuse', first = 1 }", "1:28", "sees no requests"},
    {"fault = { kind = 'status', error = 'quota' }", "1:36", "has no `api`"},
    {"fault.kind = 'certificate'", "1:14", "tls = true"},
    {a_route + "fault = { kind = 'reset', on = 'api.b' }", "2:32", R"(did you mean "api.a")"},
    {a_route + "fault = { kind = 'refuse', on = 'api.a' }", "2:33", "whole upstream"},
    {a_route + "route.api.b = { request = 'get /a/' }", "2:27", "tie"},
    {a_route + "route.api.b = { request = 'DELETE /{id}', undoes = 'api.a' }", "2:52", "add effect = true"},
    {"[route.api]\nrequest = 'GET /a'", "2:1", "[route.UPSTREAM.NAME]"},
    {"[route.api.a]\nstatus = 200", "1:1", "has no `request`"},
    {"route.api.a.request = '/a'", "1:23", "a method and a path"},
    {"route.api.a.request = 'GET /a/:id'", "1:23", "as {id}"},
    {"route.api.a.request = 'GET /a?b=1'", "1:23", "match = { query"},
    {"[route.api.a]\nrequest = 'GET /{id}'\nbody = 'no {{path.di}}'", "3:12", R"(did you mean "path.id")"},
    {"[route.api.a]\nrequest = 'GET /'\nbody = ''\njson = {}", "3:1", "both `json` and `body`"},
    {"[route.api.a]\nrequest = 'GET /'\nheaders = { X = \"a\\nb\" }", "3:17", "line break"},
    {"[route.api.a]\nrequest = 'PUT /'\nidempotency = 'ref'", "3:15", "no `ref`"},
    {"upstream.api.proxy = 'ftp://example.com'", "1:22", "not the URL of a server"},
    {"[upstream.a-b]\n[upstream.a_b]", "2:11", "would share A_B_URL"},
    {"subject.command = ['curl', '{{apy.url}}']\n" + a_route, "1:29", R"(did you mean "api.url")"},
    {"subject.command = []", "1:19", "names no program"},
    {"subject.service = ['app']", "1:19", "add call ="},
    {a_route + "step.call = 'api.a'\nsubject.command = 'true'", "3:19", "one subject"},
    {a_route + "step = { call = 'api.a', json = '{{step.later.id}}' }", "2:34", "has no value here"},
    {"route.api.a.request = 'GET /{id}'\nstep.call = 'api.a'", "2:13", "add params"},
    {"expect.retry = { base = '1s' }", "1:25", "needs `jitter`"},
    {"expect.retry = { base = '1s', jitter = 'some' }", "1:40", "gives no range"},
    {"expect.skip = ['honset']", "1:16", R"(did you mean "honest")"},
    {"expect.requests = { nobody = 1 }", "1:21", "no route or upstream"},
    {"check = [{ id = 'a', command = 'true' }, { id = 'a', command = 'true' }]", "1:49", "already a check"},
};

TEST(Errors, EachMistakeHasItsPlaceAndItsAdvice) {
  for (const auto& [text, place, said] : mistakes) {
    EXPECT_THAT(errors_in(text),
                testing::AllOf(testing::HasSubstr(std::string("s.toml:") + place), testing::HasSubstr(said),
                               testing::EndsWith("1 error in scenario files.")))
        << text.substr(0, 200);
  }
}

TEST(Errors, NameTheIncludedFileThatHasThem) {
  const ScratchFolder folder;
  std::ofstream(folder.path() / "_a.toml") << "\nrepeet = 2";
  EXPECT_THAT(errors_in("include = '_a.toml'", folder.path()), testing::HasSubstr("_a.toml:2:1"));
  std::ofstream(folder.path() / "_a.toml") << "include = '_b.toml'";
  std::ofstream(folder.path() / "_b.toml") << "include = '_a.toml'";
  EXPECT_THAT(errors_in("include = '_a.toml'", folder.path()),
              testing::HasSubstr("ends up including itself"));
}

TEST(Errors, DoNotShowACredentialOnTheirLine) {
  EXPECT_THAT(errors_in("subject = { comand = 'x', env = { API_TOKEN = \"s3cret\" } }"),
              testing::Not(testing::HasSubstr("s3cret")));
}

}  // namespace
}  // namespace brownout
