// One libFuzzer program for all the parsers. FUZZ_TARGET names the one to feed.
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>

#include <brownout/resilience/http.hpp>
#include <fmt/format.h>

#include "core/base/duration_text.hpp"
#include "core/base/json_path.hpp"
#include "core/base/percent.hpp"
#include "core/base/text.hpp"
#include "core/model/json/results_json.hpp"
#include "harness/gate/accepted.hpp"
#include "harness/gate/baseline.hpp"
#include "harness/gate/gate.hpp"
#include "harness/gate/merge.hpp"
#include "harness/scenario/load.hpp"
#include "harness/scenario/scenario_secrets.hpp"
#include "mocks/grpc/bodies.hpp"
#include "mocks/http/grpc_frames.hpp"
#include "mocks/http/hints.hpp"
#include "mocks/routing/replies.hpp"
#include "mocks/tcp/transaction.hpp"
#include "mocks/websocket/frames.hpp"
#include "reports/annotations.hpp"
#include "reports/html/page.hpp"
#include "reports/junit.hpp"
#include "reports/markdown.hpp"
#include "reports/sarif.hpp"
#include "reports/terminal.hpp"
#include "tests/support/wire.hpp"

namespace brownout {
namespace {

void require(bool holds, std::string_view claim) {
  if (holds) return;
  fmt::print(stderr, "It is not so that {}.\n", claim);
  std::abort();
}

/// Nothing if `read` refuses its input in the way that it documents. Any other exception is a finding.
template <class Refusal, class Read>
auto unless_refused(Read read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const Refusal& refusal) {
    require(*refusal.what() != '\0', "a refusal says why");
    return std::nullopt;
  }
}

void durations(const std::string& text) {
  const auto span = unless_refused<std::invalid_argument>([&] { return parse_duration(text); });
  if (!span) return;
  require(*span >= 0s && *span <= std::chrono::days{365}, "a duration is within its bounds");
  require(std::chrono::abs(parse_duration(duration_to_toml(*span)) - *span) < 1ms, "a duration reads back");
}

void templates(const std::string& text) {
  const Lookup itself = [&](std::string_view) { return std::optional(text); };
  require(expand(text, [](std::string_view) { return std::optional<std::string>(); }) == text,
          "unknown names stay");
  require(expand(text, itself) == text || !placeholders(text).empty(), "only placeholders are replaced");
  require(expand("{{x}}", itself, Escaping::header).find_first_of("\r\n") == std::string::npos,
          "a value stays within its header");
  const auto json = parse_json(expand(R"("{{x}}")", itself, Escaping::json));
  require(valid_utf8(text) != text || (json && as_text(*json) == text), "a value stays one JSON string");
}

void routes(const std::string& text) {
  const auto pattern = unless_refused<std::invalid_argument>([&] { return RoutePattern::parse(text); });
  if (!pattern) return;
  require(RoutePattern::parse(pattern->method + " " + pattern->path).shape() == pattern->shape(),
          "a pattern reads back");
}

/// The upstreams and the library each read the header with code of their own.
void retry_after(const std::string& text) {
  const resilience::Date now{std::chrono::years{30}};
  for (const char* name : {"Retry-After", "retry-after-ms"})
    require(hinted_wait({{name, text}}, now).value_or(0s) >= 0s, "an upstream's hint is not negative");
  using Headers = resilience::RetryHeaders;
  for (const auto& headers : {Headers{.retry_after = text}, Headers{.retry_after_ms = text},
                              Headers{.retry_after = "Sun, 06 Nov 1994 08:49:37 GMT", .date = text}}) {
    const auto hint = resilience::retry_hint(headers, now).value_or(0s);
    require(hint >= 0s && hint <= std::chrono::days{366}, "the library's hint is within a year");
  }
}

/// Only loaded: a scenario may name any command and any server.
void scenarios(const std::string& text) {
  unless_refused<BadScenarios>([&] { return load_scenario({"no such folder/s.toml", text}); });
}

void render_all(const Results& results) {
  require(render_html(results).size() <= most_html_bytes, "the page is within its bound");
  std::string text = render_junit(results) + render_markdown(results) + render_sarif(results) +
                     render_annotations(results, std::identity{}) + render_summary(results, "", {});
  ToldNotes told;
  for (const auto& scenario : results.scenarios) text += render_scenario(scenario, {}, told);
  require(text.find('\x1b') == std::string::npos && valid_utf8(text) == text, "all output is plain text");
}

/// What `brownout report` does with a file, as its input and as its baseline.
void results(const std::string& text) {
  const auto read = unless_refused<BadResults>([&] { return read_results(text); });
  if (!read) return;
  read_results(render_json(*read));
  auto merged = unless_refused<BadInput>([&] { return merge({{"results.json", *read}}); });
  if (!merged) return;
  apply_gate(*merged, {.baseline = read, .accepted = updated_list({}, *merged)});
  render_all(*merged);
  read_results(render_json(updated_baseline(*read, *merged)));
  // With another part, an audit's cards are worked out again from the histories, and explorations are joined.
  Results other = *read;
  for (auto& scenario : other.scenarios) scenario.name += " again";
  if (other.shard) other.shard->index = other.shard->count;
  auto joined = unless_refused<BadInput>([&] { return merge({{"a.json", *read}, {"b.json", other}}); });
  if (!joined) return;
  apply_gate(*joined, {});
  render_all(*joined);
}

void accepted(const std::string& text) {
  const auto list = unless_refused<BadInput>([&] { return parse_accepted("accepted.toml", text); });
  if (!list) return;
  const auto saved = parse_accepted("accepted.toml", render_accepted(*list));
  require(
      std::ranges::equal(saved.entries, list->entries, {}, &AcceptedEntry::reason, &AcceptedEntry::reason),
      "saving keeps the reasons and their order");
}

void secrets(const std::string& text) {
  const std::string secret = "Zq7 made/up&0123456789";
  Secrets known;
  known.learn(secret);
  known.learn_in(text);
  learn_from_command(known, {"sh", "-c", text});
  for (const auto& spelling : {secret, url_encoded(secret)})
    require(known.scrub(fmt::format("{0} {1}{0}", text, spelling)).find(spelling) == std::string::npos ||
                text.find("Zq7") != std::string::npos,
            "a secret is hidden wherever it stands");
}

/// Any bytes from a client, to upstreams in memory, and on through the checks.
void requests(const std::string& bytes) {
  Wire wire(std::string(travel) + R"(
    upstream.shop.api = "openai"
    route.shop.pay = { request = "PUT /p/{x}", effect = true, ref = "{{json.a}}{{form.a}}", body = "{{query.a}}" }
    route.shop.any = { request = "* /**", match.json.a = 1, ignore = ["json.b", "query.b"] }
    fault = [{ kind = "status", nth = 1 }, { kind = "wrong_json", nth = 3, commit = "1s" }])");
  wire.send_raw({bytes.substr(0, bytes.size() / 2), bytes.substr(bytes.size() / 2)});
  Results judged;
  judged.scenarios.push_back(wire.judge());
  read_results(render_json(judged));
}

/// Writes it into the target's own folder, and gives its path.
const std::string& fuzzed_proto() {
  static const std::string path = [] {
    std::ofstream("fuzzed.proto") << R"(syntax = "proto3";
      import "google/protobuf/any.proto"; import "google/protobuf/struct.proto";
      import "google/protobuf/timestamp.proto";
      message M {
        string id = 1; repeated M more = 2; map<string, int64> m = 3; google.protobuf.Any any = 4;
        google.protobuf.Value value = 5; google.protobuf.Timestamp at = 6; bytes b = 7; double d = 8;
        string request_id = 9;
      }
      service S {
        rpc Get(M) returns (M); rpc Pay(M) returns (M); rpc Up(stream M) returns (M);
        rpc Chat(stream M) returns (stream M);
      })";
    return std::filesystem::absolute("fuzzed.proto").string();
  }();
  return path;
}

/// Any bytes after the opening of HTTP/2. The first chooses the fault that the second request meets.
void http2(const std::string& bytes) {
  constexpr std::array kinds{"status",   "hang",           "refuse_stream", "reset_stream",
                             "goaway",   "freeze",         "reset",         "garbage",
                             "truncate", "malformed_json", "stream_cut",    "soft_error"};
  if (bytes.empty()) return;
  Wire wire(fmt::format(R"(upstream.s.proto = '{}'
    route.s.Get.json = {{ id = "{{{{json.id}}}}", d = "{{{{json.more.0.d}}}}" }}
    route.s.Chat.json.id = "{{{{json.id}}}}"
    route.s.any = {{ request = "* /p/**", body = "{{{{json.a}}}}" }}
    fault = {{ kind = "{}", nth = 2 }})",
                        fuzzed_proto(), kinds.at(static_cast<unsigned char>(bytes.front()) % kinds.size())));
  const std::string opening("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0", 33);
  const std::size_t half = (bytes.size() + 1) / 2;
  wire.send_raw({opening + bytes.substr(1, half - 1), bytes.substr(half)});
  Results judged;
  judged.scenarios.push_back(wire.judge());
  read_results(render_json(judged));
}

/// The body of a call, with its type and without.
void messages(const std::string& bytes) {
  static const auto schema = [] {
    GrpcSchema made;
    made.add(fuzzed_proto(), {});
    return made;
  }();
  const MessageType& type = schema.method_at("/S/Get")->request;
  for (const auto* known : {&type, static_cast<const MessageType*>(nullptr)}) {
    for (const auto& body : {bytes, grpc_frame(bytes)})
      unless_refused<std::invalid_argument>([&] { return body_as_json(body, known, true); });
  }
  unless_refused<std::invalid_argument>(
      [&] { return type.from_json(bytes, MessageType::UnknownFields::refuse); });
  reflection_reply(schema, bytes);
}

/// As a .proto file, and as a descriptor set.
void protos(const std::string& text) {
  for (const char* name : {"input.proto", "input.pb"}) {
    std::ofstream(name) << text;
    unless_refused<BadScenarios>(
        [&] { return load_scenario({"s.toml", fmt::format("upstream.s.proto = '{}'", name)}); });
  }
}

/// The client and the server take turns, in pieces that end at each 0xff.
void databases(const std::string& bytes) {
  using namespace std::string_view_literals;
  const auto start = "\0\0\0\x08\0\3\0\0"sv;
  for (const auto& dialogue : {postgres_dialogue(start), redis_dialogue("*1\r\n$"), unknown_dialogue()}) {
    Transaction transaction;
    int begun = 0;
    std::string sent;
    std::string passed_on;
    for (bool is_clients = true; const auto piece : split(bytes, '\xff')) {
      if (!std::exchange(is_clients, !is_clients)) {
        for (const Heard& heard : dialogue->server_sent(piece))
          require(heard.end <= piece.size(), "an answer ends within its bytes");
        continue;
      }
      sent += piece;
      for (const Said& said : dialogue->client_sent(piece)) {
        const auto name = transaction.describe(said, std::make_shared<SentBytes>(), begun);
        require(!name.empty() && name == upper(name) && name.size() < 20, "bytes get a name from the list");
        dialogue->refusal_of(said, {"40001", "no"}, transaction.was_open());
        passed_on += said.bytes;
      }
    }
    require(sent.starts_with(passed_on), "the server gets the client's bytes as they are");
  }
}

void websocket(const std::string& bytes) {
  const auto read = [&](std::size_t piece_bytes) {
    std::string all;
    FrameReader reader(100);
    for (std::size_t at = 0; at < bytes.size(); at += piece_bytes) {
      for (auto piece = std::string_view(bytes).substr(at, piece_bytes); reader.next(piece);) {
        require(reader.payload().size() <= 125, "no more is kept than was asked for");
        all += websocket_frame(reader.opcode(), reader.payload());
      }
    }
    return all;
  };
  require(read(1) == read(bytes.size()), "frames are the same in any pieces");
  require(WebSocketMessages(websocket_frame(Opcode::text, bytes)).texts == std::vector{bytes},
          "a message reads back");
}

using Target = void (*)(const std::string&);

Target chosen_target() {
  const std::map<std::string, Target> targets{
      {"durations", durations},     {"templates", templates}, {"routes", routes},
      {"retry_after", retry_after}, {"scenarios", scenarios}, {"results", results},
      {"requests", requests},       {"accepted", accepted},   {"secrets", secrets},
      {"databases", databases},     {"http2", http2},         {"messages", messages},
      {"protos", protos},           {"websocket", websocket}};
  const char* name = std::getenv("FUZZ_TARGET");
  require(name && targets.contains(name), "FUZZ_TARGET names a target");
  return targets.at(name);
}

}  // namespace
}  // namespace brownout

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto target = brownout::chosen_target();
  target({data, data + size});
  return 0;
}
