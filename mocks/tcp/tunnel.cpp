#include "mocks/tcp/tunnel.hpp"

#include "mocks/limits.hpp"

namespace brownout {
namespace {

using namespace std::chrono_literals;

/// Where the protocol does not say that an answer is whole, a server is taken for idle after this long.
constexpr Duration silence_of_idle_server = 250ms;

std::unique_ptr<Dialogue> dialogue_for(std::string_view first_bytes) {
  if (auto postgres = postgres_dialogue(first_bytes)) return postgres;
  auto redis = redis_dialogue(first_bytes);
  return redis ? std::move(redis) : unknown_dialogue();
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

Tunnel::Tunnel(std::unique_ptr<Stream> client, std::unique_ptr<Stream> server, const ConnectionInfo& info,
               ByteExchanges& exchanges, Clock& clock, std::function<void()> on_closed)
    : client_(std::move(client)),
      server_(std::move(server)),
      info_(info),
      exchanges_(&exchanges),
      clock_(clock),
      on_closed_(std::move(on_closed)),
      to_server_(client_, server_, clock,
                 [this](bool passed) {
                   if (passed) passed_to_server();
                   move_on();
                 }),
      to_client_(server_, client_, clock,
                 [this](bool passed) {
                   if (passed) close_exchange(Ending::replied);
                   move_on();
                 }),
      patience_(clock),
      silence_(clock),
      late_strike_(clock),
      idle_(clock),
      closing_(clock) {
  client_->read_in_pieces_of(limits::first_piece_bytes);
  client_->start(client_side_);
  server_->start(server_side_);
  // Some servers speak first.
  silence_.set(clock_.now() + silence_of_idle_server, [this] {
    is_silent_ = true;
    move_on();
  });
  move_on();
}

Tunnel::~Tunnel() {
  if (holds_clock_) clock_.release();
}

void Tunnel::client_sent(std::string_view bytes) {
  is_dormant_ = false;
  if (to_server_.is_shut()) return;
  if (!dialogue_) dialogue_ = dialogue_for(bytes);
  const Said said = dialogue_->client_sent(bytes);
  last_sent_ = clock_.now();
  if (!exchange_ && !said.is_goodbye) {
    exchange_ = exchanges_->open(info_, last_call_, said, bytes);
    last_call_ = exchange_->call;
  }
  const bool meets_fault =
      exchange_ && !said.is_goodbye && exchanges_->add(*exchange_, info_.upstream, said, bytes);
  if (meets_fault) begin_fault();
  if (exchange_ && server_ && !to_server_.is_shut()) exchanges_->reaches_server(*exchange_, info_.upstream);
  if (to_server_.pass(bytes)) passed_to_server();
  if (meets_fault && exchange_->delivery.fails && !strikes_when_done_) strike();
}

/// Sets the flows up for the bytes with which a fault has fired.
void Tunnel::begin_fault() {
  const Delivery& delivery = exchange_->delivery;
  const std::optional<Duration> commit = exchange_->rule->commit;
  if (!commit && delivery.fails) {
    to_server_.shut();
  } else if (commit != Duration::zero()) {
    to_server_.hold_until(exchange_->start + commit.value_or(delivery.delay));
  }
  if (!delivery.fails) {
    to_client_.hold_until(exchange_->start + delivery.delay);
    if (delivery.crash)
      late_strike_.set(exchange_->start + exchange_->rule->delay,
                       [this, struck = *exchange_] { exchanges_->crash(struck); });
    return;
  }
  to_client_.shut();
  strikes_when_done_ = commit == Duration::zero();
  if (strikes_when_done_) wait_for_server();
}

void Tunnel::strike() {
  strikes_when_done_ = false;
  if (!server_was_told_) patience_.cancel();
  to_server_.shut();
  if (!exchange_) return;
  if (const Duration due = exchange_->start + exchange_->rule->delay; due > clock_.now()) {
    return late_strike_.set(due, [this] {
      strike();
      move_on();
    });
  }
  exchanges_->crash(*exchange_);
  const Finish finish = exchange_->delivery.finish;
  if (finish == Finish::hang) return;
  if (client_) client_->write(exchange_->delivery.raw);
  drop_client(finish == Finish::reset);
}

void Tunnel::passed_to_server() {
  is_asked_ = true;
  if (exchange_) exchanges_->reaches_server(*exchange_, info_.upstream);
}

void Tunnel::server_sent(std::string_view bytes) {
  if (!dialogue_) dialogue_ = unknown_dialogue();
  dialogue_->server_sent(bytes);
  const auto skipped_before = std::exchange(skipped_at_last_answer_, clock_.skipped());
  if (lives_in_real_time() && !is_asked_ && !dialogue_->is_known() && skipped_before &&
      skipped_before != clock_.skipped())
    exchanges_->spoke_after_skip(info_.upstream, client_has_ended_);
  is_asked_ = is_silent_ = false;
  silence_.set(clock_.now() + silence_of_idle_server, [this] {
    is_silent_ = true;
    move_on();
  });
  if (to_client_.pass(bytes)) close_exchange(Ending::replied);
}

void Tunnel::client_ended(StreamEnd how) {
  client_has_ended_ = true;
  // One that closes its side as soon as it has sent may still be waiting for the answer.
  const bool gets_no_answer =
      exchange_ && (exchange_->delivery.crash || exchange_->delivery.finish == Finish::hang);
  const bool may_listen = how == StreamEnd::closed && clock_.now() - last_sent_ < 50ms && !gets_no_answer;
  if (may_listen) return;
  close_exchange(Ending::client_left);
  client_.reset();
}

void Tunnel::server_ended(StreamEnd how, std::string_view why) {
  if (how == StreamEnd::unreachable) exchanges_->server_failed(info_.upstream, why);
  server_broke_ = how != StreamEnd::closed;
  server_.reset();
}

void Tunnel::close_exchange(Ending ending) {
  if (exchange_) exchanges_->close(*exchange_, ending);
  exchange_.reset();
}

void Tunnel::drop_client(bool with_reset) {
  // A last word, such as QUIT, needs no answer.
  const bool had_last_word = client_has_ended_ && exchange_ && !exchange_->rule;
  close_exchange(had_last_word ? Ending::replied : Ending::dropped);
  if (client_ && with_reset) client_->reset();
  client_.reset();
  client_has_ended_ = true;
}

/// A server that never answers, or never closes, must not keep the run waiting.
void Tunnel::wait_for_server() {
  const bool owes_answer = dialogue_ && dialogue_->is_known();
  patience_.set(clock_.now() + (owes_answer ? 30s : 2s), [this] {
    strikes_when_done_ ? strike() : server_.reset();
    if (server_was_told_) server_.reset();
    move_on();
  });
}

void Tunnel::watch_idleness() {
  const auto timeout = exchanges_->idle_timeout(info_.upstream);
  if (!timeout) return;
  idle_.set(clock_.now() + *timeout, [this] { exchange_ ? watch_idleness() : retire(); });
}

void Tunnel::retire() {
  is_retired_ = true;
  move_on();
}

bool Tunnel::leave_run() {
  const auto flows_freely = [](const Flow& flow) { return !flow.is_shut() && !flow.is_held(); };
  const bool is_open = client_ && server_ && !client_has_ended_ && !is_retired_;
  if (!is_open || exchange_ || !flows_freely(to_server_) || !flows_freely(to_client_)) return false;
  late_strike_.cancel();
  if (last_call_) last_call_ = 0;
  return true;
}

void Tunnel::join_run(int number, ByteExchanges& exchanges, std::function<void()> on_closed) {
  info_.connection = number;
  is_dormant_ = true;
  exchanges_ = &exchanges;
  on_closed_ = std::move(on_closed);
}

bool Tunnel::server_may_be_working() const {
  if (!server_ || to_server_.has_waiting()) return false;
  if (server_was_told_ || is_asked_) return true;
  // What the client has sent since never got there, or the rest of the answer waits for room.
  if (to_server_.is_shut() || (client_ && client_->backlog() > 0) || to_client_.has_waiting()) return false;
  const ServerActivity state = dialogue_ ? dialogue_->server_state() : ServerActivity::unknown;
  return state == ServerActivity::working || (state == ServerActivity::unknown && !is_silent_);
}

void Tunnel::move_on() {
  const bool is_done =
      !server_ || (!is_asked_ && dialogue_ && dialogue_->server_state() != ServerActivity::working);
  if (strikes_when_done_ && is_done) strike();
  const bool is_hanging = to_client_.is_shut() && exchange_;
  if (!server_ && !to_client_.is_held() && !is_hanging) drop_client(server_broke_);
  if (is_retired_ && !exchange_ && (is_done || !dialogue_)) drop_client(false);
  if (client_has_ended_ && server_ && !to_server_.is_held() && !std::exchange(server_was_told_, true)) {
    server_->finish_sending();
    to_client_.pace();
    wait_for_server();
  }
  if (lives_in_real_time() && dialogue_ && dialogue_->needs_servers_clock())
    exchanges_->keep_real_time(info_.upstream);
  if (const bool holds = lives_in_real_time() && server_may_be_working();
      holds != std::exchange(holds_clock_, holds))
    holds ? clock_.hold() : clock_.release();
  if (!client_ && !server_) closing_.set(Duration::min(), on_closed_);
}

}  // namespace brownout
