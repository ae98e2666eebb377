#include "tests/harness/checks/written.hpp"

#include <zlib.h>

#include <map>

#include <fmt/format.h>

#include "core/base/json_path.hpp"
#include "core/identity/chains.hpp"
#include "core/identity/decompress.hpp"
#include "core/identity/flatten.hpp"
#include "core/identity/learn.hpp"
#include "harness/checks/judge.hpp"

namespace brownout {
namespace {

using namespace std::chrono_literals;

std::string deflated(const std::string& text, int level) {
  std::string bytes(compressBound(text.size()), '\0');
  uLongf size = bytes.size();
  compress2(reinterpret_cast<Bytef*>(bytes.data()), &size, reinterpret_cast<const Bytef*>(text.data()),
            text.size(), level);
  return bytes.substr(0, size);
}

class Writer {
 public:
  /// Each `number` has its own keys and its own time of day.
  Writer(const Style& style, int number) : style_(style), number_(number) {}

  Run write(const Program& program) {
    for (const Step& step : program.steps) {
      for (std::size_t attempt = 0; attempt < step.attempts.size(); ++attempt) {
        now_ += attempt == 0 ? 1ms : program.wait;
        if (attempt == 0 || program.fresh_keys) key_ = token(mix(number_, run_.exchanges.size()));
        if (style_.logs)
          printed_ += fmt::format("{} attempt {} at item {}\n", epoch(), attempt + 1, step.item);
        if (style_.logs && attempt > 0) printed_ += "that failed, so once more\n";
        answer(send(step), step, step.attempts[attempt]);
      }
    }
    run_.calls.push_back({.outcome = program.claims_success ? Outcome::success : Outcome::failure,
                          .end = now_,
                          .printed = {printed_}});
    return run_;
  }

 private:
  std::int64_t epoch() const { return 1'800'000'000'000 + std::int64_t{number_} * 3'600'000 + now_ / 1ms; }

  Exchange& send(const Step& step) {
    Pairs query;
    Pairs headers;
    boost::json::object body;
    const auto put = [&](const std::string& name, const std::string& value) {
      step.writes ? void(body[name] = value) : void(query.emplace_back(name, value));
    };
    put("item", std::to_string(step.item));
    if (!style_.stamp.empty()) put(style_.stamp, std::to_string(epoch()));
    if (step.writes) {
      if (style_.key_place == Style::KeyPlace::header) headers.emplace_back("Idempotency-Key", key_);
      if (style_.key_place == Style::KeyPlace::other_header) headers.emplace_back("PayPal-Request-Id", key_);
      if (style_.key_place == Style::KeyPlace::body) body["idempotency_key"] = key_;
      if (style_.key_place == Style::KeyPlace::nested_body) body["request"] = {{"ClientToken", key_}};
    }
    std::string sent = step.writes ? as_json(body) : "";
    const bool compressed = style_.compresses && step.writes;
    if (compressed) sent = deflated(sent, static_cast<int>(run_.exchanges.size() % 10));
    const std::string text = compressed ? decompressed(sent, 1 << 20).value() : sent;
    const auto json = parse_json(text);
    const std::vector<std::string> segments{"items"};
    FlatRequest flat = flatten({segments, query, headers, text, json ? &*json : nullptr, {}}, {}, {});
    return run_.exchanges.emplace_back(Exchange{.id = static_cast<int>(run_.exchanges.size()) + 1,
                                                .call = 1,
                                                .upstream = "api",
                                                .route = step.writes ? "api.write" : "api.read",
                                                .method = step.writes ? "POST" : "GET",
                                                .path = "/items",
                                                .key = flat.key,
                                                .body_bytes = sent.size(),
                                                .body_digest = digest(sent),
                                                .start = now_,
                                                .end = now_,
                                                .detail = {.request = std::move(flat.fields)}});
  }

  void answer(Exchange& exchange, const Step& step, Met met) {
    exchange.failed = met != Met::answer;
    exchange.fault = exchange.failed ? "fault" : "";
    exchange.ending = met == Met::lost_reply ? Ending::dropped : Ending::replied;
    exchange.status = met == Met::answer ? 200 : met == Met::outage ? 503 : 0;
    if (step.writes && met != Met::outage) {
      int& effect = effects_[exchange.key];
      exchange.replayed = effect != 0;
      if (effect == 0)
        run_.effects.push_back({.route = exchange.route, .exchange = exchange.id, .commit = now_});
      exchange.effect = effect = exchange.replayed ? effect : static_cast<int>(run_.effects.size());
    }
    if (exchange.failed || step.writes) return;
    exchange.detail.reply = std::make_shared<std::string>(fmt::format(R"({{"name":"thing{}"}})", step.item));
    printed_ += fmt::format("got thing{}\n", step.item);
  }

  const Style& style_;
  int number_;
  Run run_;
  Duration now_{};
  std::string key_;
  std::string printed_;
  std::map<std::string, int> effects_;
};

}  // namespace

ScenarioResult judge_written(const Program& program, const Style& style) {
  const std::vector<RouteFacts> routes{{"api.read"}, {"api.write", true}};
  Program healthy{program.steps};
  std::ranges::sort(healthy.steps, {}, &Step::item);
  for (Step& step : healthy.steps) step.attempts = {Met::answer};
  const auto reference = std::make_shared<Reference>(
      learn_reference({Writer(style, 1).write(healthy), Writer(style, 2).write(healthy)}, routes));
  ScenarioResult result{
      .history = {.routes = routes, .runs = {Writer(style, 3).write(program)}, .learnt = {reference}}};
  relink(result.history.runs[0], *reference);
  judge(result, {.outcomes = {}});
  return result;
}

}  // namespace brownout
