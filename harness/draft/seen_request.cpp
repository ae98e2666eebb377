#include "harness/draft/seen_request.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "core/base/json_path.hpp"
#include "core/base/percent.hpp"
#include "core/base/text.hpp"
#include "core/secrets/decoded_text.hpp"
#include "core/secrets/names.hpp"
#include "harness/draft/credentials.hpp"
#include "mocks/resources/item_path.hpp"
#include "mocks/routing/parsed_request.hpp"
#include "mocks/routing/route_pattern.hpp"

namespace brownout {
namespace {

/// Nothing if `match` cannot ask for it, as for an item of a list.
std::optional<boost::json::value> value_of(const ParsedRequest& parsed, const std::string& name) {
  if (!name.starts_with("json.")) {
    const auto text = parsed.field(name).value_or("");
    return text.empty() ? std::nullopt : std::optional<boost::json::value>(text);
  }
  const boost::json::value* value = parsed.json();
  for (const auto step : split(std::string_view(name).substr(5), '.'))
    value = value && value->is_object() ? value->get_object().if_contains(step) : nullptr;
  return value && value->is_primitive() && !value->is_null() && !value->is_uint64() ? std::optional(*value)
                                                                                    : std::nullopt;
}

/// A GraphQL document up to the end of its first field's name, and that name.
std::pair<std::string_view, std::string_view> graphql_opening(std::string_view document) {
  const auto brace = std::min(document.find('{'), document.size());
  const auto start = std::min(document.find_first_not_of("{ \t\r\n", brace), document.size());
  const auto end = std::min(document.find_first_of("({}: \t\r\n", start), document.size());
  return {document.substr(0, end + 1), document.substr(start, end - start)};
}

/// Where one path takes many things, notes which of them this is.
void read_action(const ParsedRequest& parsed, SeenRequest& seen) {
  const auto take = [&](const std::string& name) {
    const auto value = value_of(parsed, name);
    if (!value) return false;
    seen.action = as_text(seen.action_fields[name] = *value);
    return true;
  };
  for (const auto* name : {"header.X-Amz-Target", "header.SOAPAction", "form.Action", "query.Action"})
    take(name);
  if (value_of(parsed, "json.jsonrpc")) take("json.method");
  if (seen.protocol != Protocol::graphql || take("json.operationName")) return;
  // The rest of the document may hold values that differ from run to run.
  const std::string document = parsed.field("json.query").value_or("");
  const auto [opening, field] = graphql_opening(document);
  std::string written = as_json(boost::json::value(opening));
  written.pop_back();
  seen.action = field;
  const bool is_so_written = parsed.body().find(written) != std::string::npos;
  seen.action_fields[is_so_written ? "body_contains" : "json.query"] = is_so_written ? written : document;
}

/// Less the verb or the format that may follow an id, as in "7:cancel" and "7.json".
std::string_view stem_of(std::string_view segment) {
  const auto colon = segment.rfind(':');
  const auto verb = segment.substr(colon + 1);
  const bool has_verb = colon != std::string_view::npos && colon > 0 && !verb.empty() && is_one_word(verb);
  const auto stem = has_verb ? segment.substr(0, colon) : without_format(segment);
  return stem.empty() ? segment : stem;
}

/// As digests.
std::vector<std::uint64_t> generated_words_in(std::string_view text) {
  std::vector<std::uint64_t> words;
  while (!text.empty()) {
    const auto word = text.substr(
        0, std::ranges::find_if(text, [](unsigned char c) { return std::isalnum(c) == 0; }) - text.begin());
    if (looks_generated(word)) words.push_back(digest(word));
    text.remove_prefix(std::max<std::size_t>(word.size(), 1));
  }
  return words;
}

}  // namespace

bool RequestReader::is_id(const std::string& segment) const {
  const auto digits = std::ranges::count_if(segment, [](char c) { return c >= '0' && c <= '9'; });
  // As in v2, oauth2, s3 and v1beta1.
  const bool is_word =
      digits > 0 && std::isalpha(static_cast<unsigned char>(segment.front())) != 0 &&
      (segment.starts_with('v') ? digits <= 2 && std::isdigit(static_cast<unsigned char>(segment[1])) != 0
                                : digits == 1 && segment.find_first_of("_-") == std::string::npos);
  // A token may happen to have no digit, but it has far more capitals than a name in camel case.
  const auto capitals = std::ranges::count_if(segment, [](char c) { return c >= 'A' && c <= 'Z'; });
  const bool is_token = looks_generated(segment) && std::cmp_greater(capitals * 4, segment.size());
  return ids_.contains(segment) || secrets_.scrub(segment) != segment || (digits > 0 && !is_word) ||
         is_token || segment.find('@') != std::string::npos;
}

/// A value that looks made up and that no reply gave is likely one that the program makes anew each time.
bool RequestReader::will_recur(const std::string& value) const {
  constexpr std::size_t longest = 2000;
  if (value.size() > longest || valid_utf8(value) != value || secrets_.scrub(value) != value) return false;
  return ids_.contains(value) || std::ranges::all_of(generated_words_in(value), [&](std::uint64_t word) {
           return words_.contains(word);
         });
}

void RequestReader::note_words(std::string_view text) {
  constexpr std::size_t most_searched = 2 << 20;
  constexpr std::size_t most_words = 4'000'000;
  if (words_.size() > most_words) words_.clear();
  text = text.substr(0, most_searched);
  for (const auto word : generated_words_in(text)) words_.insert(word);
  if (!may_have_escapes(text)) return;
  for (const auto word : generated_words_in(decode_escapes(text).text)) words_.insert(word);
}

void RequestReader::note_ids(std::string_view key, const boost::json::value& value) {
  if (value.is_string() && (iequals(key, "id") || is_among(key, {"slug", "sku", "sid"}) ||
                            key.ends_with("_id") || key.ends_with("Id")))
    ids_.emplace(value.get_string());
  if (value.is_array()) {
    for (const auto& item : value.get_array()) note_ids(key, item);
  }
  if (value.is_object()) {
    for (const auto& [name, member] : value.get_object()) note_ids(name, member);
  }
}

void RequestReader::read_path(const ParsedRequest& parsed, SeenRequest& seen) const {
  int parameters = 0;
  for (std::size_t place = 0; const auto& segment : parsed.segments()) {
    if (++place == RoutePattern::most_segments) {
      seen.path += "/**";
      break;
    }
    const bool is_one_piece = ids_.contains(segment) || secrets_.scrub(segment) != segment;
    const std::string stem(is_one_piece ? segment : stem_of(segment));
    if (seen.protocol == Protocol::grpc || !is_id(stem)) {
      seen.path += "/" + as_literal_segment(segment);
      continue;
    }
    const std::string name = ++parameters == 1 ? "id" : fmt::format("id{}", parameters);
    seen.path += fmt::format("/{{{}}}{}", name, segment.substr(stem.size()));
    if (will_recur(stem)) seen.fields["path." + name] = stem;
  }
  if (seen.path.empty()) seen.path = "/";
}

SeenRequest RequestReader::read(const SeenExchange& exchange) {
  const ParsedRequest parsed(exchange.request);
  const FlatRequest whole = parsed.flattened(std::chrono::system_clock::now());
  const RequestFields& flat = whole.fields;
  SeenRequest seen{.only_reads = flat.only_reads, .protocol = flat.protocol, .has_key = !whole.key.empty()};
  read_action(parsed, seen);
  seen.action = secrets_.scrub(seen.action);
  std::erase_if(seen.action_fields, [&](const auto& field) {
    const std::string text = as_text(field.second);
    return valid_utf8(text) != text || secrets_.scrub(text) != text;
  });
  if (exchange.grpc) {
    seen = {.action = parsed.segments().empty() ? "" : parsed.segments().back(),
            .only_reads = exchange.grpc->intent != Intent::creates,
            .protocol = Protocol::grpc,
            .has_request_id = exchange.grpc->has_request_id};
  }
  read_path(parsed, seen);
  for (const Field& field : flat.fields) {
    const auto value = field.role == FieldRole::content ? value_of(parsed, field.name) : std::nullopt;
    if (value && will_recur(as_text(*value)) &&
        (secrets_.is_exempt(as_text(*value)) || !is_credential(field.name, as_text(*value))))
      seen.fields[field.name] = *value;
  }
  if (const auto json = parse_json(exchange.reply.body)) note_ids("", *json);
  if (!is_binary(exchange.reply)) note_words(exchange.reply.body);
  for (const auto& [name, value] : exchange.reply.headers) note_words(value);
  return seen;
}

boost::json::object as_match(const SeenRequest::Fields& fields) {
  boost::json::object match;
  for (const auto& [name, value] : fields) {
    const auto dot = name.find('.');
    if (dot == std::string::npos) {
      match[name] = value;
      continue;
    }
    // Only JSON nests. Elsewhere a dot is part of the name.
    auto steps = name.starts_with("json.") ? split(name, '.')
                                           : std::vector{std::string_view(name).substr(0, dot),
                                                         std::string_view(name).substr(dot + 1)};
    boost::json::object* within = &match;
    for (const auto step : std::span(steps).first(steps.size() - 1)) {
      auto& inner = (*within)[step];
      within = inner.is_object() ? &inner.get_object() : &inner.emplace_object();
    }
    (*within)[steps.back()] = value;
  }
  return match;
}

}  // namespace brownout
