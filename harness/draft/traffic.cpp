#include "harness/draft/traffic.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "core/base/json_path.hpp"
#include "core/identity/decompress.hpp"
#include "core/model/http_rules.hpp"
#include "harness/draft/credentials.hpp"
#include "harness/draft/guesses.hpp"
#include "harness/draft/kept_reply.hpp"
#include "harness/draft/seen_request.hpp"
#include "mocks/http/grpc_frames.hpp"
#include "mocks/http/headers.hpp"
#include "mocks/limits.hpp"
#include "mocks/websocket/frames.hpp"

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

/// Headers such as ETag may differ between replies that say the same.
bool say_the_same(const DraftReply& first, const DraftReply& second) {
  const auto same = [&](const char* header) {
    return find_header(first.headers, header) == find_header(second.headers, header);
  };
  return first.status == second.status && first.body == second.body && first.messages == second.messages &&
         same("Location") && same("Link") && same("Content-Length");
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
void drop_passing_errors(Group& group, Draft& draft) {
  const auto is_passing = [](const Answered& answer) {
    const int status = answer.reply.status;
    return status == 401 || status == 304 || (status >= 400 && !is_permanent(status) && status != 409);
  };
  if (std::ranges::all_of(group.answers, is_passing)) return;
  std::map<int, std::size_t> dropped;
  for (const Answered& answer : group.answers) {
    if (is_passing(answer)) ++dropped[answer.reply.status];
  }
  for (const auto& [status, count] : dropped) {
    draft.left_out.push_back(fmt::format("status {} for {} to {} {}{}, since another got a better reply",
                                         status, counted(count, "request"), group.method, group.host,
                                         group.answers.front().request.path));
  }
  std::erase_if(group.answers, is_passing);
}

void add_routes(Draft& draft, Group group) {
  constexpr std::size_t most_turns = 500;
  drop_passing_errors(group, draft);
  const SeenRequest& first = group.answers.front().request;
  DraftRoute usual{.method = group.method, .path = first.path, .name = first.action};
  if (first.protocol == Protocol::graphql || first.protocol == Protocol::grpc) {
    usual.effect = !first.only_reads;
  } else {
    guess_effect(usual,
                 std::ranges::any_of(group.answers,
                                     [](const Answered& answer) {
                                       return answer.request.has_key || tells_of_write(answer.reply);
                                     }),
                 first.only_reads);
  }
  usual.has_request_id = first.has_request_id;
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

void note_lost_messages(const SeenExchange& exchange, const DraftReply& kept, const std::string& path,
                        Draft& draft) {
  const WebSocketMessages seen(exchange.reply.body);
  if (const std::size_t lost = seen.texts.size() + seen.others - kept.messages.size())
    draft.left_out.push_back(
        fmt::format("{} of the WebSocket {}: binary, or beyond 100 KiB", counted(lost, "message"), path));
}

/// `changed` gets the request, if its reply held a credential.
DraftReply reply_for(const SeenExchange& exchange, const SeenRequest& request, const Secrets& secrets,
                     Draft& draft, std::set<std::string>& changed) {
  if (exchange.reply.status == switching_protocols) {
    DraftReply messages = kept_messages(exchange, secrets);
    note_lost_messages(exchange, messages, request.path, draft);
    return messages;
  }
  DraftReply reply = kept_reply(exchange.reply, exchange.request.head.method, secrets);
  if (reply.body != exchange.reply.body && is_grpc(reply.headers)) {
    // Its fields state their lengths, so nothing can be taken out of it.
    reply.body = grpc_frame("");
    draft.left_out.push_back(
        fmt::format("the reply to {}, which holds a credential. --proto would keep the rest", request.path));
  } else if (reply.body != exchange.reply.body) {
    const auto asked = fmt::format("{} {}{}", exchange.request.head.method, exchange.host, request.path);
    if (changed.insert(asked).second) draft.changed.push_back(note_on_credentials(asked, exchange.reply));
  }
  // A client takes only the reply that has its request's id.
  if (request.protocol == Protocol::json_rpc) put_placeholder(reply, "id", "{{json.id}}");
  return reply;
}

}  // namespace

void add_traffic(Draft& draft, std::vector<SeenExchange> seen, Secrets& secrets) {
  for (SeenExchange& exchange : seen) unpack(exchange.reply);
  learn_credentials(secrets, seen);
  RequestReader reader(secrets);
  std::set<std::string> changed;
  std::vector<Group> groups;
  std::map<std::string, std::size_t> group_of;
  for (const SeenExchange& exchange : seen) {
    SeenRequest request = reader.read(exchange);
    const auto key = fmt::format("{} {} {} {}", exchange.host, exchange.request.head.method, request.path,
                                 as_json(as_match(request.action_fields)));
    if (group_of.emplace(key, groups.size()).second)
      groups.push_back({exchange.host, exchange.request.head.method});
    DraftReply reply = reply_for(exchange, request, secrets, draft, changed);
    DraftUpstream& upstream = draft.upstream_for(exchange.host);
    upstream.http2 = upstream.http2 || exchange.got_http2;
    upstream.has_proto = upstream.has_proto || (exchange.grpc && exchange.grpc->has_proto);
    groups[group_of[key]].answers.push_back({std::move(request), std::move(reply)});
  }
  for (Group& group : groups) add_routes(draft, std::move(group));
  for (DraftUpstream& upstream : draft.upstreams) finish_routes(upstream);
}

}  // namespace brownout
