#include "mocks/tcp/transaction.hpp"

#include <algorithm>

#include "core/base/random.hpp"
#include "core/base/text.hpp"
#include "mocks/limits.hpp"

namespace brownout {
namespace {

Statement weightiest_in(const Said& said) {
  if (said.statements.empty()) {
    constexpr std::size_t shortest_word_in_binary = 4;
    if (said.signs_in) return {"SIGN-IN", Purpose::sign_in};
    return {.shape = gist_of_words(std::string_view(said.bytes).substr(0, limits::first_piece_bytes),
                                   shortest_word_in_binary)};
  }
  Statement whole = std::ranges::max(said.statements, {}, &Statement::purpose);
  whole.shape = 0;
  for (const Statement& statement : said.statements) whole.shape = mix(whole.shape, statement.shape);
  return whole;
}

}  // namespace

std::string_view Transaction::describe(const Said& said, const Sent& sent, int& begun) {
  const Statement whole = weightiest_in(said);
  sent->shape = whole.shape;
  sent->purpose = Purpose::housekeeping;
  was_open_ = number_ != 0;
  sent->transaction = number_;
  for (const Statement& statement : said.statements.empty() ? std::vector{whole} : said.statements) {
    if (statement.step == Statement::Step::begins && number_ == 0) sent->transaction = number_ = ++begun;
    if (statement.step != Statement::Step::commits)
      sent->purpose = std::max(sent->purpose, statement.purpose);
    if (statement.step == Statement::Step::commits) describe_commit(*sent);
    if (statement.step == Statement::Step::commits || statement.step == Statement::Step::rolls_back) {
      number_ = 0;
      writes_.clear();
    }
  }
  if (number_ != 0 && sent->may_write()) writes_.push_back(sent);
  return whole.name;
}

/// It weighs as much as what it commits, and is known by that.
void Transaction::describe_commit(SentBytes& commit) {
  commit.ends_transaction = true;
  committed_ = writes_;
  // Under another protocol a transaction may have begun unseen.
  if (commit.dialect == Dialect::unknown) commit.purpose = Purpose::statement;
  changes_anything_ = false;
  for (const Sent& write : writes_) {
    commit.purpose = std::max(commit.purpose, write->purpose);
    if (write->answer != 0) commit.shape = mix(commit.shape, write->shape);
    changes_anything_ = changes_anything_ || write->answer != 0;
  }
  if (commit.must_last()) commit.purpose = Purpose::commit;
}

void Transaction::reached_server(const Sent& sent) {
  sent->reached_server = true;
  sent->stands = sent->transaction == 0 || sent->ends_transaction;
  if (!sent->ends_transaction) return;
  for (const Sent& write : committed_) write->stands = true;
}

void Transaction::answered(const Sent& sent, const Heard& heard, bool is_idle) {
  sent->answer =
      heard.digest == 0 && sent->ends_transaction && changes_anything_ ? sent->shape : heard.digest;
  if (is_idle) std::erase(writes_, sent);
  if (!heard.is_error) return;
  sent->stands = false;
  std::erase(writes_, sent);
  if (!sent->ends_transaction) return;
  for (const Sent& write : committed_) write->stands = false;
}

}  // namespace brownout
