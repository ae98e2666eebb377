#include <map>

#include <fmt/format.h>

#include "core/base/random.hpp"
#include "mocks/tcp/dialogue.hpp"
#include "mocks/tcp/postgres_messages.hpp"
#include "mocks/tcp/sql.hpp"

namespace brownout {
namespace {

using namespace std::string_literals;

constexpr std::uint32_t protocol_major = 3;
constexpr std::uint32_t cancel_request = 80877102;
constexpr std::uint32_t tls_request = 80877103;
constexpr std::uint32_t gss_request = 80877104;

class PostgresDialogue final : public Dialogue {
 public:
  std::vector<Said> client_sent(std::string_view bytes) override {
    std::vector<Said> all;
    while (!bytes.empty()) {
      const std::string_view before = bytes;
      const bool is_whole = from_client_.next(bytes, has_started_);
      said_.bytes += before.substr(0, before.size() - bytes.size());
      const bool is_long = from_client_.is_within_long_message();
      if ((is_whole || is_long) && !was_read_) ends_ = read_client(from_client_.type(), from_client_.body());
      was_read_ = is_long;
      if ((is_whole && ends_) || is_long || said_.bytes.size() > 2 * limits::statement_bytes)
        all.push_back(take_said(is_whole && ends_));
    }
    return all;
  }

  std::vector<Heard> server_sent(std::string_view bytes) override {
    // Its answer to a wish for encryption is one byte, and only after an N can the rest be read.
    if (std::exchange(asked_for_encryption_, false)) {
      is_lost_ = bytes != "N";
      return {};
    }
    std::vector<Heard> all;
    for (const std::size_t size = bytes.size(); from_server_.next(bytes, true);) {
      if (!read_server(from_server_.type(), from_server_.body())) continue;
      heard_.end = size - bytes.size();
      all.push_back(std::exchange(heard_, {}));
    }
    return all;
  }

  Dialect dialect() const override { return Dialect::postgres; }
  bool is_lost() const override { return is_lost_ && said_.bytes.empty(); }
  bool needs_servers_clock() const override { return needs_clock_; }

  /// An error ends a transaction at its COMMIT, and before that spoils it.
  Refusal refusal_of(const Said& said, const ServerError& error, bool /*in_transaction*/) const override {
    const auto takes = [&](Statement::Step step) {
      return std::ranges::count(said.statements, step, &Statement::step) > 0;
    };
    const bool commits = takes(Statement::Step::commits);
    const bool spoils = !commits && (status_ != 'I' || takes(Statement::Step::begins));
    Refusal refusal{postgres_message(
        'E', fmt::format("S{1}{0}V{1}{0}C{2}{0}M{3}{0}{0}", '\0', error.is_fatal ? "FATAL" : "ERROR",
                         error.code, c_string(error.message, 0)))};
    if (error.is_fatal) return refusal;
    // After a Flush the client has yet to send the Sync, which the server then answers.
    if (said.answers > 0 || said.is_partial) refusal.answer += postgres_message('Z', spoils ? "E" : "I");
    refusal.to_server = postgres_message('Q', (spoils ? "BEGIN; SELECT 1/0"s : "ROLLBACK"s) + '\0');
    return refusal;
  }

  /// Under a name, since a plain query would take the place of the client's unnamed statement.
  std::string timeout_question() const override {
    return postgres_message('P', "brownout\0SHOW statement_timeout\0\0\0"s) +
           postgres_message('B', "brownout\0brownout\0\0\0\0\0\0\0"s) +
           postgres_message('E', "brownout\0\0\0\0\0"s) + postgres_message('C', "Pbrownout\0"s) +
           postgres_message('C', "Sbrownout\0"s) + postgres_message('S', "");
  }
  std::string cancel_key() const override { return cancel_key_; }

 private:
  struct Prepared {
    std::string sql;
    Statement statement;
  };

  Said take_said(bool is_whole) {
    Said said = std::exchange(said_, {.continues = !is_whole});
    said.is_partial = !is_whole;
    if (is_whole) said.answers = std::exchange(answers_, 0);
    said.only_prepares = said.statements.empty() && parsed_;
    if (said.only_prepares)
      said.statements.push_back({"PREPARE", Purpose::begin, {}, mix(parsed_->shape, 1)});
    parsed_.reset();
    return said;
  }

  /// Whether the client then waits.
  bool read_client(char type, std::string_view body) {
    if (type == '\0' || type == 'p') {
      type == 'p' ? read_password(body) : read_start(body);
      return true;
    }
    if (type == 'Q') run(statements_of_sql(note_sql(c_string(body, 0))), body);
    if (type == 'P') prepare(body);
    if (type == 'B') bind(body);
    if (type == 'd' || type == 'c' || type == 'f') said_.statements.assign(1, {"COPY", Purpose::statement});
    said_.is_goodbye = type == 'X';
    // A COPY that began without a Sync ends with one.
    const bool is_answered =
        type == 'Q' || type == 'S' || type == 'F' || ((type == 'c' || type == 'f') && last_ending_ == 'Q');
    if (!is_answered && type != 'H' && type != 'X') return false;
    answers_ = is_answered ? 1 : 0;
    last_ending_ = type;
    if (said_.statements.empty() && !parsed_) said_.statements.push_back({"PING", Purpose::housekeeping});
    return true;
  }

  void read_start(std::string_view body) {
    has_started_ = big_endian(body) >> 16U == protocol_major;
    if (big_endian(body) == cancel_request) said_.cancels = body.substr(4);
    asked_for_encryption_ = !has_started_ && said_.cancels.empty();
    said_.signs_in = has_started_;
    said_.is_formality = !has_started_;
    answers_ = has_started_ ? 1 : 0;
  }

  void read_password(std::string_view body) {
    said_.signs_in = true;
    if (wants_clear_password_) said_.passwords.emplace_back(c_string(body, 0));
    answers_ = 1;
  }

  std::string note_sql(std::string_view sql) {
    needs_clock_ = needs_clock_ || reckons_with_now(sql);
    return std::string(sql);
  }

  void run(const std::vector<Statement>& statements, std::string_view values) {
    for (const Statement& statement : statements) {
      said_.statements.push_back(statement);
      said_.listens = said_.listens || statement.name == "LISTEN";
    }
    said_.content = digest(values, mix(said_.content, statements.front().shape));
  }

  void prepare(std::string_view body) {
    constexpr std::size_t most_prepared = 1000;
    if (prepared_.size() > most_prepared) prepared_.clear();
    Prepared& prepared = prepared_[std::string(c_string(body, 0))];
    if (const auto sql = c_string(body, 1); sql != prepared.sql || sql.empty())
      prepared = {note_sql(sql), statements_of_sql(std::string(sql)).front()};
    parsed_ = prepared.statement;
  }

  void bind(std::string_view body) {
    const auto name = c_string(body, 1);
    const auto found = prepared_.find(name);
    const Prepared prepared = found == prepared_.end() ? Prepared{} : found->second;
    if (said_.prepared.size() < limits::statement_bytes) said_.prepared += prepared.sql;
    said_.content = digest(prepared.sql, said_.content);
    run({prepared.statement}, body.substr(std::min(c_string(body, 0).size() + name.size() + 2, body.size())));
  }

  /// Whether it is then the client's turn.
  bool read_server(char type, std::string_view body) {
    constexpr std::uint32_t accepted = 0;
    constexpr std::uint32_t clear_password = 3;
    constexpr std::uint32_t sasl_final = 12;
    if (type == 'D') read_row(body);
    if (type == 'C') read_tag(c_string(body, 0));
    if (type == 'E') heard_.is_error = true;
    if (type == 'K') cancel_key_ = body;
    if (type == 'Z' && !body.empty()) status_ = body[0];
    // Replication has a protocol of its own.
    if (type == 'W') is_lost_ = true;
    if (type != 'R') return type == 'Z' || type == 'G';
    wants_clear_password_ = big_endian(body) == clear_password;
    return big_endian(body) != accepted && big_endian(body) != sasl_final;
  }

  void read_row(std::string_view row) {
    constexpr std::size_t before_first_value = 6;
    constexpr std::size_t longest_value = 32;
    if (heard_.digest == 0)
      heard_.value = row.substr(std::min(before_first_value, row.size()), longest_value);
    heard_.digest = digest(row.substr(0, limits::recorded_field_bytes), heard_.digest);
  }

  /// "INSERT 0 1" ends with its number of rows. The COMMIT of a spoilt transaction gets "ROLLBACK".
  void read_tag(std::string_view tag) {
    if (tag == "ROLLBACK") heard_.is_error = true;
    if (has_digit(tag) && !tag.ends_with(" 0")) heard_.digest = digest(tag, heard_.digest);
  }

  PostgresMessages from_client_;
  PostgresMessages from_server_;
  Said said_;    ///< so far
  Heard heard_;  ///< likewise
  int answers_ = 0;
  std::optional<Statement> parsed_;  ///< in what is being said
  std::map<std::string, Prepared, std::less<>> prepared_;
  std::string cancel_key_;
  char status_ = 'I';      ///< idle, in a transaction, or in a spoilt one
  char last_ending_ = 0;   ///< the message after which the client last waited
  bool was_read_ = false;  ///< the long message that is passing
  bool ends_ = false;      ///< with that message
  bool has_started_ = false;
  bool asked_for_encryption_ = false;
  bool wants_clear_password_ = false;
  bool is_lost_ = false;
  bool needs_clock_ = false;
};

}  // namespace

std::unique_ptr<Dialogue> postgres_dialogue(std::string_view first_bytes) {
  if (first_bytes.size() < 8 || big_endian(first_bytes) != first_bytes.size()) return nullptr;
  const std::uint32_t code = big_endian(first_bytes.substr(4));
  const bool is_postgres =
      code >> 16U == protocol_major || code == tls_request || code == gss_request || code == cancel_request;
  return is_postgres ? std::make_unique<PostgresDialogue>() : nullptr;
}

}  // namespace brownout
