#include <algorithm>

#include "core/base/strings.hpp"
#include "core/base/text.hpp"
#include "mocks/limits.hpp"
#include "mocks/tcp/dialogue.hpp"

namespace brownout {
namespace {

/// Of any other protocol, only what stands in it as text can be read: the SQL of MySQL, or commands by the
/// line.
class UnknownDialogue final : public Dialogue {
 public:
  std::vector<Said> client_sent(std::string_view bytes) override {
    constexpr std::size_t most_statements = 64;
    const auto ends_line = [](char c) { return c == ';' || static_cast<unsigned char>(c) < ' '; };
    Said said{.bytes = std::string(bytes), .continues = true};
    bytes = bytes.substr(0, limits::first_piece_bytes);
    needs_clock_ = needs_clock_ || reckons_with_now(bytes);
    while (!bytes.empty() && said.statements.size() < most_statements) {
      const std::string_view line(bytes.begin(), std::ranges::find_if(bytes, ends_line));
      if (!line.empty()) read_line(line, said);
      bytes.remove_prefix(std::min(line.size() + 1, bytes.size()));
    }
    // A broker is asked for PING just after a message, to learn that it has that.
    const auto is_ping = [](const Statement& one) { return one.purpose < Purpose::read; };
    constexpr std::size_t longest_ping = 24;
    if (said.bytes.size() > longest_ping && !said.signs_in && std::ranges::all_of(said.statements, is_ping))
      said.statements.clear();
    return {std::move(said)};
  }

  std::vector<Heard> server_sent(std::string_view) override { return {}; }
  Dialect dialect() const override { return Dialect::unknown; }
  bool needs_servers_clock() const override { return needs_clock_; }

 private:
  static void read_line(std::string_view line, Said& said) {
    if (const auto statement = statement_in(line)) said.statements.push_back(*statement);
    const auto words = split(line, ' ');
    if (words.size() < 2 ||
        !(iequals(words[0], "AUTH") || iequals(words[0], "PASS") || iequals(words[0], "LOGIN")))
      return;
    said.signs_in = true;
    said.passwords.emplace_back(words.back());
  }

  bool needs_clock_ = false;
};

}  // namespace

std::unique_ptr<Dialogue> unknown_dialogue() { return std::make_unique<UnknownDialogue>(); }

}  // namespace brownout
