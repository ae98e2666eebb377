#include "mocks/ledger/conditions.hpp"

#include "core/base/json_path.hpp"
#include "mocks/limits.hpp"

namespace brownout {
namespace {

/// The version that a write asks for, or 0 if it asks that there be none.
std::optional<std::uint64_t> condition_of(const ParsedRequest& parsed) {
  if (!is_write(parsed.method())) return std::nullopt;
  const auto value_of = [&](std::string_view name) { return parsed.field(name).value_or(""); };
  if (value_of("header.If-None-Match") == "*") return 0;
  for (const auto* name : {"query.ifGenerationMatch", "header.x-goog-if-generation-match", "query.cas"}) {
    if (const auto value = value_of(name); !value.empty()) return value == "0" ? 0 : digest(value);
  }
  for (const auto* name :
       {"header.If-Match", "header.If-Unmodified-Since", "query.ifMetagenerationMatch", "query.if_seq_no",
        "query.etag", "json.etag", "json._etag", "json.metadata.resourceVersion"}) {
    if (const auto value = value_of(name); !value.empty() && value != "*") return digest(value);
  }
  // Google's APIs wrap the resource in a field of the request.
  for (const auto& field : parsed.json() ? object_in(*parsed.json()) : boost::json::object{}) {
    if (const auto etag = text_in(member(field.value(), "etag")); !etag.empty()) return digest(etag);
  }
  return std::nullopt;
}

std::uint64_t thing_at(const Exchange& exchange, std::string_view name = "") {
  return mix(digest(name, digest(exchange.path, digest(exchange.upstream))), exchange.call);
}

/// A PUT or a DELETE names it in its path. Any other method may do so anywhere, so there only a repeat
/// counts.
std::uint64_t thing_of(const Exchange& exchange) {
  return is_cumulative(exchange.method) ? thing_at(exchange, token(exchange.payload_digest))
                                        : thing_at(exchange);
}

}  // namespace

const Conditions::Write* Conditions::earlier_than(const ParsedRequest& parsed,
                                                  const Exchange& exchange) const {
  const auto found = by_thing_.find(thing_of(exchange));
  if (found == by_thing_.end() || condition_of(parsed) != found->second.version) return nullptr;
  // A mock's replies do not move on to the next version, so another write may rightly name the same.
  return found->second.version == 0 || found->second.payload == exchange.payload_digest ? &found->second
                                                                                        : nullptr;
}

Conditions::Finding Conditions::on(const ParsedRequest& parsed, const Exchange& exchange,
                                   const Run& run) const {
  constexpr int most_searched = 256;
  const Write* earlier = by_thing_.empty() ? nullptr : earlier_than(parsed, exchange);
  if (!earlier || (earlier->effect != 0 && run.effects[earlier->effect - 1].undone_by != 0))
    return Finding::holds;
  for (int id = std::max(earlier->exchange, exchange.id - most_searched) + 1;
       earlier->version != 0 && id < exchange.id; ++id) {
    const Exchange& between = run.exchanges[id - 1];
    if (between.call == exchange.call && between.upstream == exchange.upstream && between.status / 100 == 2 &&
        between.payload_digest != exchange.payload_digest)
      return Finding::was_read_again;
  }
  return Finding::is_false;
}

int Conditions::effect_before(const ParsedRequest& parsed, const Exchange& exchange) const {
  return earlier_than(parsed, exchange)->effect;
}

bool Conditions::note(const ParsedRequest& parsed, const Exchange& exchange) {
  const auto version = exchange.id == 0 ? std::nullopt : condition_of(parsed);
  if (!version) {
    if (!by_thing_.empty() && is_removal(exchange.method)) by_thing_.erase(thing_at(exchange));
    return false;
  }
  Write& write = by_thing_[thing_of(exchange)] = {*version, exchange.payload_digest, exchange.id,
                                                  exchange.effect, parsed.route()->expires};
  if (exchange.method == "PUT" && parsed.route()->catch_all &&
      parsed.body().size() <= limits::recorded_field_bytes) {
    write.stored =
        Reply{.headers = {{"Content-Type", parsed.json() ? "application/json" : "application/octet-stream"}},
              .body = std::string(parsed.body())};
  }
  return true;
}

const Reply* Conditions::stored_at(const Exchange& exchange) const {
  const auto found =
      by_thing_.empty() || exchange.method != "GET" ? by_thing_.end() : by_thing_.find(thing_at(exchange));
  return found != by_thing_.end() && found->second.stored ? &*found->second.stored : nullptr;
}

void Conditions::expire() {
  std::erase_if(by_thing_, [](const auto& entry) { return entry.second.expires; });
}

}  // namespace brownout
