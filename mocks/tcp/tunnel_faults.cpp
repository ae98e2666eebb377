// How a Tunnel plays a fault.
#include "core/base/duration_text.hpp"
#include "mocks/tcp/tunnel.hpp"

namespace brownout {
namespace {

/// As SHOW spells it: "0" for none, "500ms", "5s" or "1min". One of days is as good as none.
Duration statement_timeout_in(const Heard& heard) {
  const bool has_one =
      !heard.is_error && !heard.value.empty() && heard.value != "0" && !heard.value.ends_with('d');
  try {
    return has_one ? parse_duration(heard.value) : forever;
  } catch (const std::invalid_argument&) {
    return forever;
  }
}

ServerError cancelled(std::string_view cause) {
  return {"57014", "canceling statement due to " + std::string(cause)};
}

}  // namespace

void Tunnel::at(Duration moment, std::function<void()> act) {
  if (moment <= clock_.now()) return act();
  late_strike_.set(moment, [this, act = std::move(act)] {
    act();
    move_on();
  });
}

/// A slow statement is one that the server works on, and so it ends as the server would end it.
void Tunnel::begin_fault(const Said& said) {
  const SentBytes& sent = *struck_->sent;
  const bool is_slow_statement = struck_->rule->fault->symptom() == Symptom::slow && !said.continues &&
                                 said.answers > 0 && sent.purpose != Purpose::sign_in &&
                                 sent.purpose != Purpose::begin && !sent.ends_transaction;
  const std::string question = is_slow_statement && server_ ? dialogue_->timeout_question() : "";
  if (question.empty()) return play(said);
  stage_ = Stage::waits_for_timeout;
  ask(question, [this, said](const Heard& heard) {
    if (struck_) slow_down(said, statement_timeout_in(heard));
  });
}

/// It is carried out only at the end, since until then it may be cancelled. But a write that commits at once
/// has only a late answer.
void Tunnel::slow_down(const Said& said, Duration timeout) {
  const Duration delay = struck_->delivery.delay;
  if (timeout > delay && struck_->sent->may_write() && struck_->rule->commit) return play(said);
  const auto cancel = [this, said](std::string_view cause) {
    exchanges_->refuse_after_all(*struck_, cancelled(cause));
    refuse(said);
  };
  exchanges_->slow_statements[dialogue_->cancel_key()] = [this, cancel] {
    at(clock_.now() + Duration{1}, [cancel] { cancel("user request"); });
  };
  if (timeout <= delay) return at(struck_->start + timeout, [cancel] { cancel("statement timeout"); });
  at(struck_->start + delay, [this, said] {
    exchanges_->slow_statements.erase(dialogue_->cancel_key());
    stage_ = Stage::under_way;
    send(struck_, said);
  });
}

/// Sets the flows up for what is `said`, which is nothing if the fault has struck an answer.
void Tunnel::play(const Said& said) {
  stage_ = Stage::under_way;
  const Delivery& delivery = struck_->delivery;
  const FaultRule& rule = *struck_->rule;
  if (delivery.fails && delivery.finish == Finish::complete) {
    stage_ = Stage::waits_for_timeout;
    return at(struck_->start + rule.delay, [this, said] { refuse(said); });
  }
  if (!rule.commit && delivery.fails) {
    to_server_.shut();
  } else if (rule.commit != Duration::zero()) {
    to_server_.hold_until(struck_->start + rule.commit.value_or(delivery.delay));
  }
  delivery.fails ? to_client_.shut() : to_client_.hold_until(struck_->start + delivery.delay);
  if (!said.bytes.empty()) send(struck_, said);
  if (!delivery.fails) {
    if (delivery.crash)
      at(struck_->start + rule.delay, [this, struck = struck_] { exchanges_->crash(*struck); });
    return;
  }
  strikes_when_done_ = rule.commit == Duration::zero();
  if (!strikes_when_done_) return strike();
  if (!said.blocks) wait_for_server();
}

/// The client gets an error, and the connection lives on.
void Tunnel::refuse(const Said& said) {
  const auto struck = struck_;
  const auto& error = struck->delivery.error;
  const Refusal refusal = error ? dialogue_->refusal_of(said, *error, connection_.transaction.was_open())
                                : Refusal{struck->delivery.raw};
  if (struck->rule->commit && struck->rule->fault->symptom() != Symptom::slow && server_) {
    send(struck, said);
    owed_.back().takes_answer = [](const Heard&) {};
  } else if (!refusal.to_server.empty()) {
    ask(refusal.to_server, [](const Heard&) {});
  }
  to_client_.pass(refusal.answer);
  stage_ = Stage::is_refused;
  end_fault(Ending::replied);
  // The rest of a long statement is dropped as it comes.
  if (said.is_partial) latest_ = struck;
  if (error && error->is_fatal) drop_client(false);
}

void Tunnel::strike() {
  strikes_when_done_ = false;
  if (!server_was_told_) patience_.cancel();
  to_server_.shut();
  if (!struck_) return;
  at(struck_->start + struck_->rule->delay, [this, struck = struck_] {
    if (struck != struck_) return;
    exchanges_->crash(*struck);
    if (struck->delivery.finish == Finish::hang) return;
    if (client_) client_->write(struck->delivery.raw);
    drop_client(struck->delivery.finish == Finish::reset);
  });
}

void Tunnel::end_fault(Ending ending) {
  if (stage_ == Stage::waits_for_timeout || stage_ == Stage::is_refused) late_strike_.cancel();
  exchanges_->slow_statements.erase(dialogue_->cancel_key());
  exchanges_->close(*struck_, ending);
  if (latest_ == struck_ && !to_server_.is_held()) latest_.reset();
  struck_.reset();
}

}  // namespace brownout
