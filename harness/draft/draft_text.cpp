#include "harness/draft/draft_text.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <span>

#include <boost/json/value.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/duration_text.hpp"
#include "core/base/json_path.hpp"
#include "core/base/placeholders.hpp"
#include "core/base/text.hpp"
#include "harness/scenario/toml/writer.hpp"
#include "mocks/http/headers.hpp"

namespace brownout {
namespace {

constexpr std::size_t longest_inline_json = 120;
constexpr std::size_t longest_inline_body = 800;

std::string toml_key(std::string_view key) {
  const auto is_bare = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  return !key.empty() && std::ranges::all_of(key, is_bare) ? std::string(key) : toml_string(key);
}

/// On one line and in its own order, which toml11 keeps neither of. Nothing if TOML cannot say it.
std::optional<std::string> inline_toml(const boost::json::value& value) {
  if (value.is_null() || value.is_uint64()) return std::nullopt;
  if (value.is_string()) return toml_string(value.get_string());
  if (!value.is_structured()) return as_json(value);
  std::vector<std::string> parts;
  const auto add = [&](const std::string& lead, const boost::json::value& item) {
    const auto text = inline_toml(item);
    parts.push_back(lead + text.value_or(""));
    return text.has_value();
  };
  if (value.is_array()) {
    if (!std::ranges::all_of(value.get_array(), [&](const auto& item) { return add("", item); }))
      return std::nullopt;
    return fmt::format("[{}]", fmt::join(parts, ", "));
  }
  if (!std::ranges::all_of(value.get_object(), [&](const auto& field) {
        return add(toml_key(field.key()) + " = ", field.value());
      }))
    return std::nullopt;
  return parts.empty() ? "{}" : fmt::format("{{ {} }}", fmt::join(parts, ", "));
}

std::string comment(std::string_view text) { return "# " + escape_controls(clip(text, 300)) + "\n"; }

/// Puts each distinct body in a file once.
class BodyFiles {
 public:
  BodyFiles(std::string prefix, Pairs& files) : prefix_(std::move(prefix)), files_(files) {}

  std::string path_of(const std::string& stem, const std::string& body, std::string_view type) {
    const auto [known, is_new] = names_.try_emplace(body);
    if (is_new) {
      const int number = ++uses_[stem];
      known->second =
          fmt::format("{}{}.{}", stem, number > 1 ? fmt::format(".{}", number) : "", extension_for(type));
      files_.emplace_back(known->second, body);
    }
    return prefix_ + known->second;
  }

 private:
  static std::string_view extension_for(std::string_view type) {
    for (const std::string_view extension : {"json", "html", "xml", "csv"}) {
      if (type.find(extension) != std::string_view::npos) return extension;
    }
    return type.starts_with("text/") ? "txt" : "bin";
  }

  std::string prefix_;
  Pairs& files_;
  std::map<std::string, std::string> names_;
  std::map<std::string, int> uses_;
};

std::string body_line(const DraftReply& reply, std::string_view type, const std::string& stem,
                      BodyFiles& files) {
  const std::string& body = reply.body;
  if (body.size() > longest_inline_body || escape_controls_keeping_lines(body) != body)
    return fmt::format("file = {}\n", toml_string(files.path_of(stem, body, type)));
  const auto json = type.find("json") == std::string_view::npos ? std::nullopt : parse_json(body);
  // Only if that sends the same bytes, since a checksum may go with them.
  const bool is_same = json && json->is_structured() && as_json(*json) == body;
  const auto table = is_same ? inline_toml(*json) : std::nullopt;
  if (table && table->size() <= longest_inline_json) return fmt::format("json = {}\n", *table);
  if (body.find_first_of("'\n") == std::string::npos) return fmt::format("body = '{}'\n", body);
  return body.find("''") == std::string::npos && !body.ends_with('\'')
             ? fmt::format("body = '{0}\n{1}{0}'\n", "''", body)
             : fmt::format("body = {}\n", toml_string(body));
}

bool has_braces_of_its_own(const DraftReply& reply) {
  const auto has_some = [](std::string_view text) { return !placeholders(text).empty(); };
  return !reply.has_placeholders &&
         (has_some(reply.body) || std::ranges::any_of(reply.messages, has_some) ||
          std::ranges::any_of(reply.headers, has_some, &Pairs::value_type::second));
}

std::string reply_lines(const DraftReply& reply, const std::string& stem, BodyFiles& files) {
  std::string lines = has_braces_of_its_own(reply) ? "verbatim = true\n" : "";
  if (reply.status == switching_protocols)
    return lines + fmt::format("events = {}\n", toml_strings(reply.messages));
  if (reply.latency > Duration::zero())
    lines += fmt::format("latency = {}\n", toml_string(duration_to_toml(reply.latency)));
  const std::string type(find_header(reply.headers, "Content-Type").value_or(""));
  const std::string body = body_line(reply, type, stem, files);
  // A scenario gives JSON that type by itself.
  const bool is_usual_type =
      type == "application/json" &&
      (body.starts_with("file") || parse_json(reply.body).value_or(nullptr).is_structured());
  boost::json::object headers;
  for (const auto& [name, value] : reply.headers) {
    if ((is_usual_type && iequals(name, "Content-Type")) ||
        (reply.has_placeholders && !placeholders(value).empty()))
      continue;
    auto& written = headers[name];
    if (written.is_string()) written = boost::json::array(1, written);
    (written.is_array() ? written.get_array().emplace_back(nullptr) : written) = valid_utf8(value);
  }
  return lines + (reply.status == 200 ? "" : fmt::format("status = {}\n", reply.status)) +
         (headers.empty() ? "" : fmt::format("headers = {}\n", *inline_toml(headers))) + body;
}

std::string route_text(const DraftUpstream& upstream, const DraftRoute& route, BodyFiles& files) {
  const std::string name = upstream.name + "." + route.name;
  std::string text = "\n" + (route.comment.empty() ? "" : comment(route.comment));
  text += fmt::format("[route.{}]\nrequest = {}\n", name, toml_string(route.method + " " + route.path));
  if (!route.match.empty()) text += fmt::format("match = {}\n", inline_toml(route.match).value());
  if (!route.resource.empty()) text += fmt::format("resource = {}\n", inline_toml(route.resource).value());
  if (route.is_taken_for_read)
    text += "effect = false  # a guess from its name: make it true if this writes\n";
  if (route.effect) {
    text += "effect = true  # a guess: take it out if this only reads\n";
    if (route.has_request_id)
      text += fmt::format("key = {}\n", toml_string(route.name + " {{json.request_id}}"));
    text += "idempotency = \"key\"  # a guess: take it out if the server ignores idempotency keys\n";
  }
  if (!route.undoes.empty())
    text +=
        fmt::format("undoes = \"{}.{}\"  # a guess: take it out unless a call that fails must undo that\n",
                    upstream.name, route.undoes);
  if (const auto opened = std::ranges::find(route.replies, switching_protocols, &DraftReply::status);
      opened != route.replies.end())
    text +=
        fmt::format("websocket = true\ninterval = {}\n{}", toml_string(duration_to_toml(opened->interval)),
                    opened->closes ? "closes = true\n" : "");
  if (route.replies.size() == 1) return text + reply_lines(route.replies.front(), name, files);
  for (const DraftReply& reply : route.replies)
    text += fmt::format("[[route.{}.replies]]\n{}", name, reply_lines(reply, name, files));
  return text;
}

std::vector<std::string> routes_of(const Draft& draft, BodyFiles files) {
  std::vector<std::string> routes;
  for (const auto& upstream : draft.upstreams) {
    for (const auto& route : upstream.routes) routes.push_back(route_text(upstream, route, files));
  }
  return routes;
}

std::string heading_of(const Draft& draft, const std::vector<std::string>& includes) {
  constexpr std::size_t most_named = 100;
  std::string text =
      fmt::format("{}\n{}", draft_signature, comment("These routes were " + draft.origin + "."));
  for (const auto& note : std::span(draft.left_out).first(std::min(draft.left_out.size(), most_named)))
    text += comment("Left out: " + note);
  for (const auto& note : std::span(draft.changed).first(std::min(draft.changed.size(), most_named)))
    text += comment("Changed: " + note);
  if (!includes.empty()) text += fmt::format("include = {}\n", toml_strings(includes));
  if (!draft.allow_hosts.empty()) text += fmt::format("allow_hosts = {}\n", toml_strings(draft.allow_hosts));
  if (!draft.command.empty()) text += fmt::format("\n[subject]\ncommand = {}\n", toml_strings(draft.command));
  for (const auto& upstream : draft.upstreams) {
    text += fmt::format("\n[upstream.{}]\n", upstream.name);
    if (!upstream.hosts.empty())
      text += fmt::format("host = {}\n", upstream.hosts.size() == 1 ? toml_string(upstream.hosts.front())
                                                                    : toml_strings(upstream.hosts));
    if (upstream.has_proto) text += fmt::format("proto = {}\n", toml_strings(draft.protos));
    if (upstream.has_proto && !draft.proto_paths.empty())
      text += fmt::format("proto_path = {}\n", toml_strings(draft.proto_paths));
    if (upstream.http2 && !upstream.has_proto) text += "http2 = true\n";
  }
  return text;
}

}  // namespace

DraftFiles render_draft(const Draft& draft, const std::string& folder) {
  // Well within the limit of a scenario file.
  constexpr std::size_t most_in_one_file = 700'000;
  DraftFiles files;
  std::vector<std::string> routes = routes_of(draft, BodyFiles(folder + "/", files.others));
  std::size_t size = 0;
  for (const auto& route : routes) size += route.size();
  std::vector<std::string> includes;
  if (size > most_in_one_file) {
    files.others.clear();
    Pairs parts;
    for (const auto& route : routes_of(draft, BodyFiles("", files.others))) {
      if (parts.empty() || parts.back().second.size() + route.size() > most_in_one_file) {
        parts.emplace_back(fmt::format("_routes_{}.toml", parts.size() + 1), "");
        includes.push_back(folder + "/" + parts.back().first);
      }
      parts.back().second += route;
    }
    files.others.insert(files.others.end(), parts.begin(), parts.end());
    routes.clear();
  }
  files.scenario = heading_of(draft, includes) + fmt::to_string(fmt::join(routes, ""));
  return files;
}

}  // namespace brownout
