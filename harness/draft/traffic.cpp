#include "harness/draft/traffic.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "core/base/json_path.hpp"
#include "core/base/placeholders.hpp"
#include "core/identity/decompress.hpp"
#include "core/model/http_rules.hpp"
#include "core/secrets/names.hpp"
#include "harness/draft/seen_request.hpp"
#include "mocks/http/headers.hpp"
#include "mocks/limits.hpp"
#include "mocks/recording/request_secrets.hpp"
#include "mocks/routing/parsed_request.hpp"

namespace brownout {
namespace {

struct Answered {
  SeenRequest request;
  DraftReply reply;
};

/// The requests that one route would take, if their replies did not differ.
struct Group {
  std::string host;
  std::string method;
  std::vector<Answered> answers;
};

void unpack(Reply& reply) {
  if (!find_header(reply.headers, "Content-Encoding")) return;
  auto plain = decompressed(reply.body, limits::body_in_memory);
  if (!plain) return;
  reply.body = std::move(*plain);
  erase_header(reply.headers, "Content-Encoding");
}

/// Whether a client may act on it. The rest would be stale, or are only about the way that the reply came.
bool is_worth_keeping(std::string_view header) {
  const std::string name = lower(header);
  constexpr auto noise = std::to_array<std::string_view>({"date",
                                                          "server",
                                                          "age",
                                                          "via",
                                                          "vary",
                                                          "expires",
                                                          "pragma",
                                                          "nel",
                                                          "cf-",
                                                          "alt-svc",
                                                          "cache-",
                                                          "x-cache",
                                                          "content-length",
                                                          "connection",
                                                          "keep-alive",
                                                          "transfer-encoding",
                                                          "access-control",
                                                          "policy",
                                                          "security",
                                                          "x-frame",
                                                          "x-xss",
                                                          "-options",
                                                          "report-to",
                                                          "powered-by",
                                                          "ratelimit",
                                                          "rate-limit",
                                                          "request-id",
                                                          "requestid",
                                                          "trace",
                                                          "timing",
                                                          "runtime",
                                                          "x-amz-id",
                                                          "x-amz-cf",
                                                          "x-served",
                                                          "x-envoy"});
  const auto is_in_name = [&](std::string_view part) {
    return part.size() <= 4 && !part.ends_with('-') ? name == part : name.find(part) != std::string::npos;
  };
  return !name.starts_with(':') && std::ranges::none_of(noise, is_in_name);
}

/// A client takes only the reply that has its request's id.
void echo_id(DraftReply& reply) {
  auto json = parse_json(reply.body);
  auto* id = json && json->is_object() ? json->get_object().if_contains("id") : nullptr;
  if (!id || id->is_null()) return;
  const bool is_text = id->is_string();
  *id = "{{json.id}}";
  reply.body = as_json(*json);
  constexpr std::string_view quoted = R"("{{json.id}}")";
  if (!is_text) reply.body.replace(reply.body.find(quoted), quoted.size(), "{{json.id}}");
  reply.has_placeholders = placeholders(reply.body).size() == 1;
}

void scrub_strings(boost::json::value& value, const Secrets& secrets) {
  if (value.is_string()) value = secrets.scrub(value.get_string());
  if (value.is_array()) {
    for (auto& item : value.get_array()) scrub_strings(item, secrets);
  }
  if (!value.is_object()) return;
  for (auto& member : value.get_object()) {
    const bool is_secret = member.value().is_primitive() && !member.value().is_bool() &&
                           !member.value().is_null() && is_credential(member.key(), as_text(member.value()));
    if (is_secret)
      member.value() = member.value().is_string() ? boost::json::value(redacted) : boost::json::value(0);
    scrub_strings(member.value(), secrets);
  }
}

/// JSON stays JSON, and keeps its very bytes unless there is something to hide.
std::string scrub_body(const std::string& body, const Secrets& secrets) {
  std::string scrubbed = secrets.scrub(body);
  auto json = scrubbed == body || parse_json(scrubbed) ? std::nullopt : parse_json(body);
  if (!json) return scrubbed;
  scrub_strings(*json, secrets);
  return as_json(*json);
}

DraftReply kept_of(const SeenExchange& exchange, const SeenRequest& request, const Secrets& secrets) {
  DraftReply reply{.status = exchange.reply.status, .body = scrub_body(exchange.reply.body, secrets)};
  for (const auto& [name, value] : exchange.reply.headers) {
    if (!is_worth_keeping(name)) continue;
    const auto kept = iequals(name, "Set-Cookie") ? value.substr(0, value.find('=')) + "=redacted; Path=/"
                      : is_credential_name(name)  ? std::string(redacted)
                                                  : secrets.scrub(value);
    const auto earlier = iequals(name, "Link") ? find_header(reply.headers, name) : std::nullopt;
    set_header(reply.headers, name, earlier ? fmt::format("{}, {}", *earlier, kept) : kept);
  }
  if (request.is_json_rpc) echo_id(reply);
  return reply;
}

/// Headers such as ETag may differ between replies that say the same.
bool say_the_same(const DraftReply& first, const DraftReply& second) {
  const auto same = [&](const char* header) {
    return find_header(first.headers, header) == find_header(second.headers, header);
  };
  return first.status == second.status && first.body == second.body && same("Location") && same("Link");
}

/// The answers by the values that they have for some fields, in the order in which those first came.
using Partition = std::vector<std::pair<SeenRequest::Fields, std::vector<const Answered*>>>;

Partition partition_by(const std::vector<std::string>& names, const Group& group) {
  Partition parts;
  std::map<std::string, std::size_t> part_of;
  for (const Answered& answer : group.answers) {
    SeenRequest::Fields values = answer.request.action_fields;
    for (const auto& name : names) {
      if (answer.request.fields.contains(name)) values[name] = answer.request.fields.at(name);
    }
    const auto [place, is_new] = part_of.emplace(as_json(as_match(values)), parts.size());
    if (is_new) parts.emplace_back().first = std::move(values);
    parts[place->second].second.push_back(&answer);
  }
  return parts;
}

std::size_t changes_of_reply(const Partition& parts) {
  std::size_t changes = 0;
  for (const auto& [values, answers] : parts) {
    for (std::size_t i = 1; i < answers.size(); ++i)
      changes += say_the_same(answers[i - 1]->reply, answers[i]->reply) ? 0 : 1;
  }
  return changes;
}

/// By as few fields as tell the replies apart. What they leave unexplained is answered in turn.
Partition partition_of_reads(const Group& group) {
  constexpr std::size_t most_candidates = 40;
  std::set<std::string> candidates;
  for (const Answered& answer : group.answers) {
    for (const auto& [name, value] : answer.request.fields) {
      if (candidates.size() < most_candidates) candidates.insert(name);
    }
  }
  std::vector<std::string> chosen;
  for (std::size_t left = changes_of_reply(partition_by({}, group)); left > 0;) {
    std::string best;
    for (const auto& name : candidates) {
      chosen.push_back(name);
      const std::size_t with_it = changes_of_reply(partition_by(chosen, group));
      chosen.pop_back();
      if (with_it < std::exchange(left, std::min(left, with_it))) best = name;
    }
    if (best.empty()) break;
    chosen.push_back(best);
  }
  return partition_by(chosen, group);
}

/// An error that the program got over is a fault that the real server happened to have, or the challenge
/// before a login.
void drop_passing_errors(Group& group) {
  const auto is_passing = [](const Answered& answer) {
    const int status = answer.reply.status;
    return status == 401 || status == 304 || (status >= 400 && !is_permanent(status) && status != 409);
  };
  if (!std::ranges::all_of(group.answers, is_passing)) std::erase_if(group.answers, is_passing);
}

void add_routes(Draft& draft, Group group) {
  constexpr std::size_t most_turns = 500;
  drop_passing_errors(group);
  const SeenRequest& first = group.answers.front().request;
  DraftRoute usual{.method = group.method, .path = first.path, .name = first.action};
  usual.effect = !first.only_reads && likely_commits(usual);
  // One route for a write, so that another can undo it, and whatever is written gets an answer.
  for (const auto& [values, answers] :
       usual.effect || group.method == "DELETE" ? partition_by({}, group) : partition_of_reads(group)) {
    DraftRoute route = usual;
    route.match = as_match(values);
    for (const Answered* answer : answers) route.replies.push_back(answer->reply);
    // The last reply is repeated anyway.
    while (route.replies.size() > 1 && say_the_same(route.replies.back(), route.replies.end()[-2]))
      route.replies.pop_back();
    if (route.replies.size() > most_turns) {
      draft.left_out.push_back(
          fmt::format("the replies to {} {} after the first {}", route.method, route.path, most_turns));
      route.replies.resize(most_turns);
    }
    draft.upstream_for(group.host).routes.push_back(std::move(route));
  }
}

}  // namespace

void add_traffic(Draft& draft, std::vector<SeenExchange> seen, Secrets& secrets) {
  for (SeenExchange& exchange : seen) {
    unpack(exchange.reply);
    learn_request(secrets, ParsedRequest(exchange.request));
    learn_reply(secrets, exchange.reply);
  }
  RequestReader reader(secrets);
  std::vector<Group> groups;
  std::map<std::string, std::size_t> group_of;
  for (const SeenExchange& exchange : seen) {
    SeenRequest request = reader.read(exchange);
    const auto key = fmt::format("{} {} {} {}", exchange.host, exchange.request.head.method, request.path,
                                 as_json(as_match(request.action_fields)));
    if (group_of.emplace(key, groups.size()).second)
      groups.push_back({exchange.host, exchange.request.head.method});
    DraftReply reply = kept_of(exchange, request, secrets);
    groups[group_of[key]].answers.push_back({std::move(request), std::move(reply)});
  }
  for (Group& group : groups) add_routes(draft, std::move(group));
  for (DraftUpstream& upstream : draft.upstreams) finish_routes(upstream);
}

}  // namespace brownout
