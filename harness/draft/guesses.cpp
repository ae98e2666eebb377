#include "harness/draft/guesses.hpp"

#include <algorithm>

namespace brownout {
namespace {

/// Of the last part of a name, as in "users.getById" and "tools/list".
std::vector<std::string> words_of_name(std::string_view name) {
  const std::string snake = snake_case(name.substr(name.find_last_of("./") + 1));
  const auto words = split(snake, '_');
  return {words.begin(), words.end()};
}

bool is_reading_verb(std::string_view word) {
  return is_among(word, {"get", "list", "search", "query", "lookup", "find", "describe", "count", "scan",
                         "validate", "preview", "batchget", "msearch"});
}

/// "or" and "and" join a second deed to the first, as in findOrCreate.
bool is_writing_word(std::string_view word) {
  return is_among(word, {"or",    "and",  "create", "add",      "insert", "upsert", "update",
                         "set",   "put",  "save",   "delete",   "remove", "send",   "submit",
                         "start", "join", "new",    "register", "import", "upload"});
}

bool is_named_for_read(const DraftRoute& route) {
  const auto in_path = words_of_name(without_names(route.path));
  const auto in_name = words_of_name(route.name);
  // What these create, such as a token or an answer, is nothing that is kept.
  if (!in_path.empty() &&
      is_among(in_path.back(), {"token", "login", "authenticate", "introspect", "completions", "embeddings"}))
    return true;
  if (std::ranges::any_of(in_path, is_writing_word) || std::ranges::any_of(in_name, is_writing_word))
    return false;
  const auto begins_with_verb = [](const std::vector<std::string>& words) {
    return !words.empty() && is_reading_verb(words.size() > 1 && words[0] == "batch" ? words[1] : words[0]);
  };
  // Among several words of a path, most of the verbs may be nouns: /waiting-list, /scan-results.
  const bool is_clear =
      in_path.size() == 1 || (!in_path.empty() && is_among(in_path[0], {"get", "describe", "batch"}));
  return begins_with_verb(in_name) || (is_clear && begins_with_verb(in_path)) ||
         (!in_path.empty() && is_among(in_path.back(), {"search", "lookup"})) ||
         in_path == std::vector<std::string>{"count", "tokens"};
}

}  // namespace

bool tells_of_write(const DraftReply& reply) {
  return reply.status == 201 || reply.status == 202 || reply.status == 204 ||
         (reply.status == 200 && find_header(reply.headers, "Location"));
}

void guess_effect(DraftRoute& route, bool shows_write, bool protocol_reads) {
  if (!is_cumulative(route.method)) return;
  route.is_taken_for_read =
      route.method == "POST" && !shows_write && (protocol_reads || is_named_for_read(route));
  route.effect = !route.is_taken_for_read;
}

}  // namespace brownout
