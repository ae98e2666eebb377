#include <algorithm>
#include <cstdint>
#include <map>

#include "mocks/limits.hpp"
#include "mocks/tcp/statements.hpp"

// PostgreSQL's frontend/backend protocol, version 3.
namespace brownout {
namespace {

constexpr std::uint32_t protocol_major = 3;
constexpr std::uint32_t tls_request = 80877103;
constexpr std::uint32_t gss_request = 80877104;

std::uint32_t big_endian(std::string_view bytes) {
  std::uint32_t number = 0;
  for (const unsigned char byte : bytes.substr(0, 4)) number = number << 8U | byte;
  return number;
}

/// The nth of the strings that end in a zero byte, from 0.
std::string_view c_string(std::string_view bytes, int nth) {
  for (; nth > 0; --nth) bytes.remove_prefix(std::min(bytes.find('\0'), bytes.size() - 1) + 1);
  return bytes.substr(0, bytes.find('\0'));
}

/// Cuts a stream into messages, and keeps only the beginning of a long one.
class PostgresMessages {
 public:
  /// Takes bytes until a message begins in full, or they run out. A client's first messages have no type.
  bool next(std::string_view& bytes, bool typed) {
    const std::size_t passed = std::min(to_skip_, bytes.size());
    bytes.remove_prefix(passed);
    to_skip_ -= passed;
    if (std::exchange(is_whole_, false)) kept_.clear();
    head_ = typed ? 5 : 4;
    if (!fill(bytes, head_)) return false;
    const std::size_t body =
        std::max<std::uint32_t>(big_endian(std::string_view(kept_).substr(head_ - 4)), 4) - 4;
    const std::size_t wanted = std::min(body, limits::first_piece_bytes / 2);
    is_whole_ = fill(bytes, head_ + wanted);
    if (is_whole_) to_skip_ = body - wanted;
    return is_whole_;
  }

  char type() const { return head_ == 5 ? kept_[0] : '\0'; }
  std::string_view body() const { return std::string_view(kept_).substr(head_); }
  bool is_within_message() const { return to_skip_ > 0 || (!is_whole_ && !kept_.empty()); }

 private:
  bool fill(std::string_view& bytes, std::size_t size) {
    const auto piece = bytes.substr(0, size - std::min(size, kept_.size()));
    kept_ += piece;
    bytes.remove_prefix(piece.size());
    return kept_.size() >= size;
  }

  std::string kept_;
  std::size_t head_ = 0;
  std::size_t to_skip_ = 0;
  bool is_whole_ = false;
};

class PostgresDialogue final : public Dialogue {
 public:
  Said client_sent(std::string_view bytes) override {
    Said said;
    while (!is_lost_ && from_client_.next(bytes, has_started_))
      read_client(from_client_.type(), from_client_.body(), said);
    return said;
  }

  void server_sent(std::string_view bytes) override {
    // Its answer to a wish for encryption is one byte, and only after an N can the rest be read.
    if (std::exchange(asked_for_encryption_, false)) {
      is_lost_ = bytes != "N";
      return;
    }
    while (!is_lost_ && from_server_.next(bytes, true)) read_server(from_server_.type(), from_server_.body());
  }

  ServerActivity server_state() const override {
    if (is_lost_) return ServerActivity::unknown;
    if (asked_for_encryption_ || from_server_.is_within_message() || (owed_ > 0 && !awaits_password_))
      return ServerActivity::working;
    return is_unsynced_ ? ServerActivity::unknown : ServerActivity::idle;
  }

  bool needs_servers_clock() const override { return needs_clock_; }

 private:
  void read_client(char type, std::string_view body, Said& said) {
    said.is_goodbye = type == 'X' && said.statements.empty();
    if (type == '\0') {
      said.signs_in = true;
      has_started_ = big_endian(body) >> 16U == protocol_major;
      asked_for_encryption_ = !has_started_;
      owed_ += has_started_ ? 1 : 0;
    } else if (type == 'p') {
      said.signs_in = true;
      if (wants_clear_password_) said.passwords.emplace_back(c_string(body, 0));
      awaits_password_ = false;
    } else if (type == 'Q' || type == 'S' || type == 'F') {
      if (type == 'Q') read_sql(c_string(body, 0), said.statements);
      ++owed_;
      is_unsynced_ = false;
    } else if (type != 'X') {
      if (type == 'P' || type == 'B') read_prepared(type, body, said);
      is_unsynced_ = true;
    }
  }

  /// A statement that was prepared earlier is run by its name alone.
  void read_prepared(char type, std::string_view body, Said& said) {
    constexpr std::size_t most_prepared = 1000;
    if (body.empty()) return;
    if (prepared_.size() > most_prepared) prepared_.clear();
    std::vector<std::string>& statements = prepared_[std::string(c_string(body, type == 'P' ? 0 : 1))];
    if (type == 'B') return void(std::ranges::copy(statements, std::back_inserter(said.statements)));
    statements.clear();
    read_sql(c_string(body, 1), statements);
    statements.resize(std::min<std::size_t>(statements.size(), 1));
  }

  void read_sql(std::string_view sql, std::vector<std::string>& statements) {
    add_statements(sql, [](char c) { return c == ';'; }, statements);
    needs_clock_ = needs_clock_ || reckons_with_now(sql);
  }

  void read_server(char type, std::string_view body) {
    constexpr std::uint32_t accepted = 0;
    constexpr std::uint32_t clear_password = 3;
    constexpr std::uint32_t sasl_final = 12;
    if (type == 'Z') owed_ = std::max(owed_ - 1, 0);
    // While it takes rows from the client it overlooks a Sync, so the count no longer holds.
    if (type == 'G' || type == 'W') is_lost_ = true;
    if (type != 'R') return;
    awaits_password_ = big_endian(body) != accepted && big_endian(body) != sasl_final;
    wants_clear_password_ = big_endian(body) == clear_password;
  }

  PostgresMessages from_client_;
  PostgresMessages from_server_;
  std::map<std::string, std::vector<std::string>> prepared_;
  int owed_ = 0;  ///< how often the server has yet to say that it is ready for a query
  bool has_started_ = false;
  bool asked_for_encryption_ = false;
  bool awaits_password_ = false;
  bool wants_clear_password_ = false;
  bool is_unsynced_ = false;  ///< the client has asked for work whose end the server does not announce
  bool is_lost_ = false;
  bool needs_clock_ = false;
};

}  // namespace

std::unique_ptr<Dialogue> postgres_dialogue(std::string_view first_bytes) {
  if (first_bytes.size() < 8 || big_endian(first_bytes) != first_bytes.size()) return nullptr;
  const std::uint32_t code = big_endian(first_bytes.substr(4));
  const bool is_postgres = code >> 16U == protocol_major || code == tls_request || code == gss_request;
  return is_postgres ? std::make_unique<PostgresDialogue>() : nullptr;
}

}  // namespace brownout
