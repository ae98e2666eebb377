#include "mocks/tcp/tunnel.hpp"

#include "core/base/text.hpp"
#include "mocks/limits.hpp"

namespace brownout {
namespace {

using namespace std::chrono_literals;

/// Where the protocol does not say that an answer is whole, a server is taken for idle after this long.
constexpr Duration silence_of_idle_server = 250ms;
/// For it to tell its other clients of a write.
constexpr Duration time_to_notify = 20ms;

std::unique_ptr<Dialogue> dialogue_for(std::string_view first_bytes) {
  if (auto postgres = postgres_dialogue(first_bytes)) return postgres;
  auto redis = redis_dialogue(first_bytes);
  return redis ? std::move(redis) : unknown_dialogue();
}

/// Of an answer that cannot be read, its size and its words may still tell an empty one from another.
Heard heard_loosely(std::string_view bytes) {
  constexpr std::size_t shortest_word_in_binary = 4;
  return {.digest = mix(gist_of_words(bytes.substr(0, limits::first_piece_bytes), shortest_word_in_binary),
                        bytes.size())};
}

}  // namespace

void Tunnel::Side::on_bytes(std::string_view bytes) {
  is_client_ ? tunnel_.client_sent(bytes) : tunnel_.server_sent(bytes);
  tunnel_.watch_idleness();
  tunnel_.move_on();
}

void Tunnel::Side::on_end(StreamEnd how, std::string_view why) {
  is_client_ ? tunnel_.client_ended(how) : tunnel_.server_ended(how, why);
  tunnel_.move_on();
}

void Tunnel::Side::on_drained() {
  (is_client_ ? tunnel_.to_client_ : tunnel_.to_server_).pace();
  tunnel_.move_on();
}

Tunnel::Tunnel(std::unique_ptr<Stream> client, Connect to_server, const ConnectionInfo& info,
               ByteExchanges& exchanges, Clock& clock, std::function<void()> on_closed)
    : client_(std::move(client)),
      connect_(std::move(to_server)),
      connection_{info},
      exchanges_(&exchanges),
      clock_(clock),
      on_closed_(std::move(on_closed)),
      to_server_(client_, server_, clock,
                 [this](bool passed) {
                   if (passed && latest_) exchanges_->reaches_server(*latest_, connection_);
                   move_on();
                 }),
      to_client_(server_, client_, clock, [this](bool) { move_on(); }) {
  client_->read_in_pieces_of(limits::first_piece_bytes);
  client_->start(client_side_);
  server_->start(server_side_);
  // Some servers speak first.
  wait_for_silence(silence_of_idle_server);
  move_on();
}

Tunnel::~Tunnel() {
  if (holds_clock_) clock_.release();
  if (awaits_server_) clock_.await_server(-1);
}

void Tunnel::client_sent(std::string_view bytes) {
  is_dormant_ = false;
  fall_back_if_lost();
  if (!dialogue_) dialogue_ = dialogue_for(bytes);
  connection_.dialect = dialogue_->dialect();
  last_sent_ = clock_.now();
  for (Said& said : dialogue_->client_sent(bytes)) {
    unsent_bytes_ += said.bytes.size();
    unsent_.push_back(std::move(said));
  }
}

/// What can no longer be followed goes on as any unknown protocol does.
void Tunnel::fall_back_if_lost() {
  if (!dialogue_ || !dialogue_->is_lost()) return;
  dialogue_ = unknown_dialogue();
  for (Owed& owed : owed_) owed.answers = 0;
}

/// Passes on what the client has said, as far as no fault is in its way.
void Tunnel::forward() {
  while (!unsent_.empty()) {
    const bool is_struck_one = struck_ && stage_ == Stage::waits_its_turn;
    const bool joins = unsent_.front().continues && latest_;
    const bool is_held_up = struck_ && (!joins || stage_ == Stage::waits_for_timeout);
    if (is_struck_one ? !owed_.empty() && owed_.front().exchange != struck_
                      : is_held_up && !to_server_.is_shut())
      break;
    Said said = std::move(unsent_.front());
    unsent_.pop_front();
    unsent_bytes_ -= said.bytes.size();
    if (is_struck_one) {
      begin_fault(said);
    } else if (to_server_.is_shut()) {
      if (struck_) exchanges_->add_lost(connection_, said, *struck_);
    } else if (said.is_goodbye) {
      to_server_.pass(said.bytes);
    } else {
      if (!joins) latest_ = std::make_shared<ByteExchange>(exchanges_->open(connection_, said));
      if (exchanges_->add(*latest_, connection_, said)) {
        struck_ = latest_;
        stage_ = Stage::waits_its_turn;
        unsent_bytes_ += said.bytes.size();
        unsent_.push_front(std::move(said));
      } else if (!joins || stage_ != Stage::is_refused) {
        if (!struck_) stage_ = Stage::waits_its_turn;
        send(latest_, said);
      }
    }
  }
  to_server_.pace(unsent_bytes_ > limits::pipelined_bytes);
}

void Tunnel::send(const std::shared_ptr<ByteExchange>& exchange, const Said& said) {
  if (!server_ || to_server_.is_shut()) return;
  if (said.blocks && *said.blocks < forever && lives_in_real_time()) end_wait_in_time(*said.blocks);
  if (owed_.empty() || owed_.back().exchange != exchange) owed_.push_back({exchange});
  owed_.back().answers += said.answers;
  owed_.back().blocks = said.blocks.has_value();
  if (!to_server_.is_held()) exchanges_->reaches_server(*exchange, connection_);
  to_server_.pass(said.bytes);
}

void Tunnel::ask(std::string_view question, std::function<void(const Heard&)> takes_answer) {
  owed_.push_back({.answers = 1, .takes_answer = std::move(takes_answer)});
  to_server_.pass(question);
}

/// The server counts the timeout of a blocking read in real time, and its client in that of the scenario.
void Tunnel::end_wait_in_time(Duration longest) {
  if (!name_) {
    name_ = "";
    ask(dialogue_->name_question(),
        [this](const Heard& heard) { name_ = heard.is_error ? "" : heard.value; });
  }
  end_of_wait_.set(clock_.now() + longest, [this, skipped = clock_.skipped()] {
    if (owed_.empty() || !std::exchange(owed_.front().blocks, false)) return;
    if (skipped != clock_.skipped() && !name_->empty()) {
      if (!errand_) (errand_ = connect_())->start(unread_);
      errand_->write(dialogue_->end_of_wait(*name_));
    }
    move_on();
  });
}

void Tunnel::server_sent(std::string_view bytes) {
  if (!dialogue_) dialogue_ = unknown_dialogue();
  const std::vector<Heard> ends = dialogue_->server_sent(bytes);
  fall_back_if_lost();
  const bool is_followed = dialogue_->dialect() != Dialect::unknown;
  const auto skipped_before = std::exchange(skipped_at_last_answer_, clock_.skipped());
  if (lives_in_real_time() && owed_.empty() && !is_followed && skipped_before &&
      skipped_before != clock_.skipped())
    exchanges_->spoke_after_skip(upstream(), client_has_ended_);
  const auto is_loose = [this] { return !owed_.empty() && owed_.front().answers == 0; };
  wait_for_silence(!is_followed || is_loose() ? silence_of_idle_server : Duration::zero());
  std::size_t taken = 0;
  while (is_loose()) take_answer(bytes.substr(std::exchange(taken, bytes.size())), heard_loosely(bytes));
  for (const Heard& heard : ends) {
    const std::size_t from = std::exchange(taken, std::max(taken, heard.end));
    take_answer(bytes.substr(from, taken - from), heard);
  }
  if (taken < bytes.size()) take_answer(bytes.substr(taken), std::nullopt);
}

/// A piece of what the server says, which ends an answer if it is `heard`.
void Tunnel::take_answer(std::string_view piece, const std::optional<Heard>& heard) {
  if (owed_.empty()) return void(to_client_.pass(piece));
  const bool is_whole = heard && --owed_.front().answers <= 0;
  const Owed owed = owed_.front();
  if (is_whole) owed_.pop_front();
  if (owed.takes_answer) return is_whole ? owed.takes_answer(*heard) : void();
  ByteExchange& exchange = *owed.exchange;
  answer_ += piece;
  if (!is_whole && exchange.poll != FaultContext::Poll::none && answer_.size() < limits::pipelined_bytes)
    return;
  if (struck_ && struck_ != owed.exchange) exchange.poll = FaultContext::Poll::none;
  if (is_whole && exchanges_->answered(exchange, connection_, *heard, answer_)) {
    struck_ = owed.exchange;
    play({});
  }
  to_client_.pass(std::exchange(answer_, {}));
  if (!is_whole) return;
  if (exchange.sent->may_write() && exchanges_->has_listeners(upstream()) && is_silent_)
    wait_for_silence(time_to_notify);
  if (owed.exchange == struck_) return;
  exchanges_->close(exchange, to_client_.is_shut() ? Ending::dropped : Ending::replied);
  if (owed.exchange == latest_) latest_.reset();
}

void Tunnel::client_ended(StreamEnd how) {
  client_has_ended_ = true;
  // One that closes its side as soon as it has sent may still be waiting for the answer.
  const bool gets_no_answer =
      struck_ && (struck_->delivery.crash || struck_->delivery.finish == Finish::hang);
  const bool may_listen = how == StreamEnd::closed && clock_.now() - last_sent_ < 50ms && !gets_no_answer;
  if (may_listen) return;
  close_exchanges(Ending::client_left);
  client_.reset();
}

void Tunnel::server_ended(StreamEnd how, std::string_view why) {
  if (how == StreamEnd::unreachable) exchanges_->server_failed(upstream(), why);
  server_broke_ = how != StreamEnd::closed;
  server_.reset();
}

void Tunnel::close_exchanges(Ending ending) {
  if (struck_) {
    if (stage_ == Stage::waits_its_turn) unsent_.pop_front();
    for (const Said& said : std::exchange(unsent_, {})) exchanges_->add_lost(connection_, said, *struck_);
    unsent_bytes_ = 0;
    end_fault(ending);
  }
  for (const Owed& owed : owed_) {
    if (owed.exchange) exchanges_->close(*owed.exchange, ending);
  }
  if (latest_) exchanges_->close(*latest_, ending);
}

void Tunnel::drop_client(bool with_reset) {
  // A last word, such as QUIT, needs no answer.
  close_exchanges(client_has_ended_ && !struck_ ? Ending::replied : Ending::dropped);
  if (client_ && with_reset) client_->reset();
  client_.reset();
  client_has_ended_ = true;
}

/// A server that never answers, or never closes, must not keep the run waiting.
void Tunnel::wait_for_server() {
  patience_.set(clock_.now() + (connection_.dialect != Dialect::unknown ? 30s : 2s), [this] {
    strikes_when_done_ ? strike() : server_.reset();
    if (server_was_told_) server_.reset();
    move_on();
  });
}

void Tunnel::wait_for_silence(Duration length) {
  is_silent_ = length == Duration::zero() || !lives_in_real_time();
  if (is_silent_) return silence_.cancel();
  silence_.set(clock_.now() + length, [this] {
    is_silent_ = true;
    move_on();
  });
}

void Tunnel::watch_idleness() {
  const auto timeout = exchanges_->idle_timeout(upstream());
  if (!timeout) return;
  idle_.set(clock_.now() + *timeout, [this] { struck_ || !owed_.empty() ? watch_idleness() : retire(); });
}

void Tunnel::retire() {
  is_retired_ = true;
  move_on();
}

bool Tunnel::leave_run() {
  const auto flows_freely = [](const Flow& flow) { return !flow.is_shut() && !flow.is_held(); };
  const bool is_open = client_ && server_ && !client_has_ended_ && !is_retired_;
  if (!is_open || struck_ || !owed_.empty() || !flows_freely(to_server_) || !flows_freely(to_client_))
    return false;
  late_strike_.cancel();
  latest_.reset();
  if (connection_.last_call) connection_.last_call = 0;
  return true;
}

void Tunnel::join_run(int number, ByteExchanges& exchanges, std::function<void()> on_closed) {
  connection_.info.connection = number;
  is_dormant_ = true;
  exchanges_ = &exchanges;
  on_closed_ = std::move(on_closed);
}

/// The server owes an answer, and is not just waiting for something to give.
bool Tunnel::is_busy() const { return server_ && !owed_.empty() && !owed_.front().blocks; }

bool Tunnel::server_may_be_working() const {
  if (!server_ || to_server_.has_waiting()) return false;
  if (server_was_told_) return true;
  // The rest of the answer waits for room.
  if ((client_ && client_->backlog() > 0) || to_client_.has_waiting()) return false;
  return is_busy() || (!is_silent_ && !to_server_.is_shut());
}

void Tunnel::move_on() {
  const bool has_answer = owed_.empty() && !to_client_.is_held() && !to_server_.is_held();
  if (struck_ && stage_ == Stage::under_way && !struck_->delivery.fails && has_answer)
    end_fault(Ending::replied);
  forward();
  if (strikes_when_done_ && (!server_ || owed_.empty())) strike();
  const bool is_hanging = to_client_.is_shut() && struck_;
  if (!server_ && !to_client_.is_held() && !is_hanging) drop_client(server_broke_);
  if (is_retired_ && !struck_ && !is_busy()) drop_client(false);
  if (client_has_ended_ && server_ && !to_server_.is_held() && unsent_.empty() &&
      !std::exchange(server_was_told_, true)) {
    server_->finish_sending();
    to_client_.pace();
    wait_for_server();
  }
  if (lives_in_real_time() && dialogue_ && dialogue_->needs_servers_clock())
    exchanges_->keep_real_time(upstream());
  if (const bool holds = lives_in_real_time() && server_may_be_working();
      holds != std::exchange(holds_clock_, holds))
    holds ? clock_.hold() : clock_.release();
  if (const bool awaits = server_ && (is_busy() || connection_.dialect == Dialect::unknown);
      awaits != std::exchange(awaits_server_, awaits))
    clock_.await_server(awaits ? 1 : -1);
  if (!client_ && !server_) closing_.set(Duration::min(), on_closed_);
}

}  // namespace brownout
