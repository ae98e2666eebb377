#include "mocks/tcp/statements.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>

#include "core/base/strings.hpp"
#include "core/base/text.hpp"

namespace brownout {
namespace {

using Step = Statement::Step;

struct Keywords {
  Purpose purpose;
  std::string_view words;
  Step step = Step::none;
};

constexpr auto keyword_lists = std::to_array<Keywords>({
    {Purpose::housekeeping,
     "PING QUIT ECHO DEALLOCATE UNWATCH RESET SHOW CLIENT INFO COMMAND CONFIG TIME RELEASE CLOSE UNLISTEN "
     "UNSUBSCRIBE PUNSUBSCRIBE"},
    {Purpose::housekeeping, "ROLLBACK DISCARD", Step::rolls_back},
    {Purpose::sign_in, "AUTH HELLO"},
    {Purpose::begin, "BEGIN START MULTI", Step::begins},
    {Purpose::begin, "WATCH SAVEPOINT PREPARE DECLARE LOCK SCRIPT LISTEN SUBSCRIBE PSUBSCRIBE"},
    {Purpose::read,
     "SELECT FETCH EXPLAIN GET MGET STRLEN TYPE TTL PTTL EXISTS SCAN KEYS DBSIZE HGET HMGET HGETALL HEXISTS "
     "HKEYS "
     "HVALS HLEN HSCAN LRANGE LLEN LINDEX LPOS SMEMBERS SISMEMBER SCARD SSCAN ZRANGE ZREVRANGE ZRANGEBYSCORE "
     "ZREVRANGEBYSCORE ZSCORE ZCARD ZCOUNT XREAD XRANGE XREVRANGE XLEN XPENDING XINFO"},
    {Purpose::unknown,
     "WITH CALL EXECUTE EVAL EVALSHA FCALL CREATE ALTER DROP COPY NOTIFY XGROUP FLUSHDB FLUSHALL RENAME"},
    {Purpose::cached_write,
     "SET SETEX PSETEX SETNX MSET HSET HMSET HSETNX DEL HDEL UNLINK EXPIRE PEXPIRE INCR INCRBY DECR DECRBY "
     "HINCRBY SADD SREM ZADD ZREM ZREMRANGEBYSCORE LREM LTRIM XACK XDEL XTRIM PUBLISH"},
    {Purpose::take,
     "LPOP RPOP BLPOP BRPOP LMPOP BLMPOP SPOP ZPOPMIN ZPOPMAX BZPOPMIN BZPOPMAX BZMPOP GETDEL LMOVE BLMOVE "
     "RPOPLPUSH BRPOPLPUSH XREADGROUP XCLAIM XAUTOCLAIM"},
    {Purpose::statement, "INSERT UPDATE DELETE MERGE REPLACE TRUNCATE LPUSH RPUSH XADD"},
    {Purpose::commit, "COMMIT EXEC", Step::commits},
});

const std::map<std::string_view, Statement>& statements_by_keyword() {
  static const auto all = [] {
    std::map<std::string_view, Statement> statements;
    for (const auto& [purpose, words, step] : keyword_lists) {
      for (const auto word : split(words, ' ')) statements[word] = {word, purpose, step};
    }
    return statements;
  }();
  return all;
}

}  // namespace

std::optional<Statement> statement_named(std::string_view word) {
  const auto known = statements_by_keyword().find(upper(word));
  return known == statements_by_keyword().end() ? std::nullopt : std::optional(known->second);
}

std::optional<Statement> statement_in(std::string_view text) {
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
  text = trimmed(text);
  auto statement = statement_named({text.begin(), std::ranges::find_if_not(text, is_letter)});
  if (!statement) return std::nullopt;
  // A short password could be worked out from its digest.
  if (statement->purpose != Purpose::sign_in) statement->shape = gist_of_words(text);
  // It is how pools test a connection.
  if (iequals(text, "SELECT 1")) statement->purpose = Purpose::housekeeping;
  return statement;
}

std::vector<std::string> keywords_in(std::string_view bytes) {
  std::vector<std::string> found;
  const std::string capitals = upper(bytes);
  for (const auto& [keyword, statement] : statements_by_keyword()) {
    if (capitals.find(keyword) == std::string::npos) continue;
    for (auto& spelling : std::array{std::string(keyword), lower(keyword)}) {
      if (bytes.find(spelling) != std::string_view::npos) found.push_back(std::move(spelling));
    }
  }
  return found;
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
