#include "core/base/strings.hpp"
#include "mocks/limits.hpp"
#include "mocks/tcp/statements.hpp"

namespace brownout {
namespace {

/// Of any other protocol, only what stands in it as text can be read: the SQL of MySQL, or commands by the
/// line.
class UnknownDialogue final : public Dialogue {
 public:
  Said client_sent(std::string_view bytes) override {
    Said said;
    bytes = bytes.substr(0, limits::first_piece_bytes);
    add_statements(
        bytes, [](char c) { return c == ';' || static_cast<unsigned char>(c) < ' '; }, said.statements);
    for (const std::string& statement : said.statements) {
      const auto words = split(statement, ' ');
      if (words.size() < 2 ||
          !(iequals(words[0], "AUTH") || iequals(words[0], "PASS") || iequals(words[0], "LOGIN")))
        continue;
      said.signs_in = true;
      said.passwords.emplace_back(words.back());
    }
    needs_clock_ = needs_clock_ || reckons_with_now(bytes);
    return said;
  }

  void server_sent(std::string_view) override {}
  ServerActivity server_state() const override { return ServerActivity::unknown; }
  bool needs_servers_clock() const override { return needs_clock_; }
  bool is_known() const override { return false; }

 private:
  bool needs_clock_ = false;
};

}  // namespace

std::unique_ptr<Dialogue> unknown_dialogue() { return std::make_unique<UnknownDialogue>(); }

}  // namespace brownout
