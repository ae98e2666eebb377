#include "mocks/tcp/statements.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>

#include "core/base/strings.hpp"

namespace brownout {
namespace {

const std::map<std::string, Purpose, std::less<>>& purposes_of_keywords() {
  static const auto all = [] {
    constexpr auto lists = std::to_array<std::pair<Purpose, std::string_view>>({
        {Purpose::housekeeping,
         "PING QUIT ROLLBACK DISCARD DEALLOCATE UNWATCH RESET SHOW CLIENT INFO COMMAND"},
        {Purpose::sign_in, "AUTH HELLO"},
        {Purpose::begin, "BEGIN START MULTI WATCH SAVEPOINT"},
        {Purpose::read,
         "SELECT GET MGET HGET HMGET HGETALL EXISTS LRANGE LLEN SMEMBERS SISMEMBER ZRANGE XREAD SCAN KEYS"},
        {Purpose::unknown,
         "WITH CALL EXECUTE EVAL EVALSHA FCALL CREATE ALTER DROP COPY LPOP RPOP BLPOP BRPOP XREADGROUP"},
        {Purpose::cached_write,
         "SET SETEX PSETEX SETNX MSET HSET DEL HDEL UNLINK EXPIRE PEXPIRE INCR INCRBY DECR DECRBY HINCRBY "
         "SADD ZADD PUBLISH"},
        {Purpose::statement, "INSERT UPDATE DELETE MERGE TRUNCATE"},
        {Purpose::commit, "COMMIT EXEC LPUSH RPUSH XADD"},
    });
    std::map<std::string, Purpose, std::less<>> purposes;
    for (const auto& [purpose, words] : lists) {
      for (const auto word : split(words, ' ')) purposes.emplace(word, purpose);
    }
    return purposes;
  }();
  return all;
}

std::string_view first_word(std::string_view statement) {
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
  return {statement.begin(), std::ranges::find_if_not(statement, is_letter)};
}

std::vector<std::string> keywords_in(std::string_view bytes) {
  std::vector<std::string> found;
  for (const auto& [keyword, purpose] : purposes_of_keywords()) {
    for (auto& spelling : std::array{keyword, lower(keyword)}) {
      if (bytes.find(spelling) != std::string_view::npos) found.push_back(std::move(spelling));
    }
  }
  return found;
}

}  // namespace

NamedBytes name_bytes(const Said& said, std::string_view bytes) {
  NamedBytes named{.sent = {.keywords = keywords_in(bytes)}};
  for (const std::string& statement : said.statements) {
    const auto word = first_word(statement);
    const auto known = purposes_of_keywords().find(upper(word));
    if (known == purposes_of_keywords().end()) continue;
    // It is how pools test a connection.
    const Purpose purpose = iequals(statement, "SELECT 1") ? Purpose::housekeeping : known->second;
    if (!named.name.empty() && purpose <= named.sent.purpose) continue;
    named.name = known->first;
    named.sent.purpose = purpose;
    named.sent.keyword = std::ranges::count(named.sent.keywords, word) > 0 ? word : "";
  }
  if (!named.name.empty()) return named;
  named.name = said.signs_in ? "SIGN-IN" : "BYTES";
  named.sent.purpose = said.signs_in ? Purpose::sign_in : Purpose::unknown;
  return named;
}

void add_statements(std::string_view text, bool (*ends_statement)(char),
                    std::vector<std::string>& statements) {
  constexpr std::size_t most_statements = 64;
  constexpr std::size_t kept_bytes = 256;
  while (!text.empty() && statements.size() < most_statements) {
    const std::string_view part(text.begin(), std::ranges::find_if(text, ends_statement));
    if (const auto statement = trimmed(part); !statement.empty())
      statements.emplace_back(statement.substr(0, kept_bytes));
    text.remove_prefix(std::min(part.size() + 1, text.size()));
  }
}

bool reckons_with_now(std::string_view sql) {
  std::string text = lower(sql);
  std::erase_if(text, [](unsigned char c) { return std::isspace(c) != 0 || c == '='; });
  for (const std::string_view now : {"now()", "current_timestamp", "clock_timestamp()"}) {
    for (auto at = text.find(now); at != std::string::npos; at = text.find(now, at + 1)) {
      const std::string neighbours{at == 0 ? ' ' : text[at - 1], text[at + now.size()]};
      if (neighbours.find_first_of("+-<>") != std::string::npos) return true;
    }
  }
  return false;
}

}  // namespace brownout
