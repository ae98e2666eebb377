#include <fmt/format.h>

#include "core/base/random.hpp"
#include "core/base/text.hpp"
#include "mocks/limits.hpp"
#include "mocks/tcp/dialogue.hpp"
#include "mocks/tcp/resp_values.hpp"

namespace brownout {
namespace {

using RedisWords = std::vector<std::string>;

std::string redis_command(std::initializer_list<std::string_view> words) {
  std::string command = fmt::format("*{}\r\n", words.size());
  for (const auto word : words) command += fmt::format("${}\r\n{}\r\n", word.size(), word);
  return command;
}

RedisWords::const_iterator find_option(const RedisWords& words, std::string_view option) {
  return std::ranges::find_if(words, [&](const std::string& word) { return iequals(word, option); });
}

/// For how long a command waits if there is nothing to give. A timeout of 0 is none.
std::optional<Duration> wait_of(const std::string& name, const RedisWords& words) {
  const bool reads_stream = name.starts_with("XREAD");
  const auto block = find_option(words, "BLOCK");
  const bool pops = name.starts_with('B') && (name.find("POP") != std::string::npos || name == "BLMOVE");
  if (words.size() < 3 || (reads_stream ? words.end() - block < 2 : !pops)) return std::nullopt;
  const std::string& timeout = reads_stream ? block[1] : name.ends_with("MPOP") ? words[1] : words.back();
  double length = 0;
  std::from_chars(timeout.data(), timeout.data() + timeout.size(), length);
  constexpr double longest = 1e6;
  const double seconds = reads_stream ? length / 1000 : length;
  return seconds > 0 && seconds < longest ? from_seconds(seconds) : forever;
}

/// With its key, less the ids in that. A script is known by all of its text or its hash.
Statement statement_of(const std::string& name, const RedisWords& words) {
  // Here it only picks a database.
  Statement statement = statement_named(name == "SELECT" ? "HELLO" : name).value_or(Statement{});
  const bool has_key = words.size() > 1 && statement.purpose != Purpose::sign_in;
  const std::string_view key = has_key ? std::string_view(words[1]) : "";
  statement.shape = mix(digest(name), name.starts_with("EVAL") ? digest(key) : gist_of_words(key));
  return statement;
}

class RedisDialogue final : public Dialogue {
 public:
  std::vector<Said> client_sent(std::string_view bytes) override {
    std::vector<Said> all;
    while (!bytes.empty()) {
      const std::string_view before = bytes;
      const bool is_whole = from_client_.next(bytes);
      if (from_client_.is_lost()) bytes = {};
      said_.bytes += before.substr(0, before.size() - bytes.size());
      const bool is_long = said_.bytes.size() > limits::statement_bytes || said_.continues;
      if (is_whole && !is_loose_) ++said_.answers;
      // Its name comes long before the end of a large value.
      if ((is_whole || is_long) && !was_read_ && !from_client_.words().empty())
        read_command(from_client_.words());
      was_read_ = !is_whole && is_long;
      // A transaction that is sent at once is one exchange.
      const bool goes_on = !is_whole || (is_queuing_ && !bytes.empty());
      said_.is_partial = goes_on;
      if (!goes_on || is_long || from_client_.is_lost())
        all.push_back(std::exchange(said_, {.continues = goes_on}));
    }
    return all;
  }

  std::vector<Heard> server_sent(std::string_view bytes) override {
    std::vector<Heard> all;
    for (const std::size_t size = bytes.size(); from_server_.next(bytes);) {
      if (from_server_.type() == '>') continue;
      needs_clock_ = needs_clock_ || (std::exchange(asked_for_lease_, false) && from_server_.is_null());
      const bool is_error = from_server_.type() == '-' || from_server_.type() == '!';
      all.push_back({size - bytes.size(), is_error, digest_of_answer(), from_server_.first_line()});
    }
    return all;
  }

  Dialect dialect() const override { return Dialect::redis; }
  bool is_lost() const override {
    return (from_client_.is_lost() || from_server_.is_lost()) && said_.bytes.empty();
  }
  bool needs_servers_clock() const override { return needs_clock_; }

  /// A command that is refused in a transaction spoils that, as does one that the server does not know.
  Refusal refusal_of(const Said& said, const ServerError& error, bool in_transaction) const override {
    const std::string line = fmt::format("-{} {}\r\n", error.is_fatal ? "ERR" : error.code,
                                         error.message.substr(0, error.message.find_first_of("\r\n")));
    if (error.is_fatal) return {line};
    Refusal refusal;
    bool spoils = in_transaction;
    for (const Statement& statement : said.statements) {
      const bool begins = statement.step == Statement::Step::begins;
      const bool commits = statement.step == Statement::Step::commits;
      refusal.answer += begins    ? "+OK\r\n"
                        : commits ? "-EXECABORT Transaction discarded because of: " + line.substr(1)
                                  : line;
      spoils = !commits && (spoils || begins);
    }
    if (in_transaction) refusal.to_server = redis_command({spoils ? "REFUSED" : "DISCARD"});
    return refusal;
  }

  std::string name_question() const override { return redis_command({"CLIENT", "ID"}); }
  std::string end_of_wait(std::string_view name) const override {
    return sign_in_ + redis_command({"CLIENT", "UNBLOCK", name});
  }

 private:
  void read_command(const RedisWords& words) {
    const auto has = [&](std::string_view option) { return find_option(words, option) != words.end(); };
    const std::string name = upper(words[0]);
    const Statement& statement = said_.statements.emplace_back(statement_of(name, words));
    if (statement.step != Statement::Step::none) is_queuing_ = statement.step == Statement::Step::begins;
    if (name == "AUTH" && words.size() > 1) said_.passwords.push_back(words.back());
    if (name == "HELLO" && words.size() > 4 && iequals(words[2], "AUTH")) said_.passwords.push_back(words[4]);
    if (!said_.passwords.empty()) sign_in_ = said_.bytes;
    if (!is_queuing_) said_.blocks = wait_of(name, words);
    const bool subscribes = name.ends_with("SUBSCRIBE") || name == "MONITOR";
    said_.listens = subscribes || said_.blocks;
    is_loose_ = is_loose_ || subscribes || (name == "CLIENT" && has("REPLY"));
    if (is_loose_) said_.answers = 0;
    asked_for_lease_ = asked_for_lease_ || (name == "SET" && has("NX") && (has("EX") || has("PX")));
    needs_clock_ = needs_clock_ || name == "TTL" || name == "PTTL" || name == "TIME";
  }

  std::uint64_t digest_of_answer() const {
    std::uint64_t sum = 0;
    for (const std::string& word : from_server_.words()) {
      if (word != "0") sum = digest(word, sum);
    }
    return sum;
  }

  RespValues from_client_;
  RespValues from_server_;
  Said said_;  ///< so far
  std::string sign_in_;
  bool was_read_ = false;    ///< the long command that is passing
  bool is_queuing_ = false;  ///< after MULTI
  bool is_loose_ = false;    ///< replies no longer match commands one for one
  bool asked_for_lease_ = false;
  bool needs_clock_ = false;
};

}  // namespace

std::unique_ptr<Dialogue> redis_dialogue(std::string_view first_bytes) {
  const auto count_end = first_bytes.find("\r\n$");
  const bool is_redis = first_bytes.starts_with('*') && count_end != std::string_view::npos &&
                        is_digits(first_bytes.substr(1, count_end - 1));
  return is_redis ? std::make_unique<RedisDialogue>() : nullptr;
}

}  // namespace brownout
