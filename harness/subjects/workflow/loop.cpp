#include "harness/subjects/workflow/loop.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <brownout/resilience/detail/http_call.hpp>

namespace brownout {
namespace {

using resilience::Error;
using resilience::Result;
using resilience::detail::connect_timeout_error;
using resilience::detail::transfer_error;
using resilience::detail::TransferFault;

constexpr std::size_t longest_reply = 64 << 20;

std::optional<Error> error_of(FetchError how, std::string_view why) {
  if (how == FetchError::none) return std::nullopt;
  if (how == FetchError::unreachable) return transfer_error(TransferFault::unreachable, std::string(why));
  return transfer_error(how == FetchError::not_http ? TransferFault::not_http : TransferFault::broken,
                        std::string(why));
}

}  // namespace

struct WorkflowLoop::Transfer {
  std::function<void(Result<Reply>)> done;
  Reply reply;
  bool too_long = false;
  std::optional<Fetch> fetch;
};

WorkflowLoop::WorkflowLoop(brownout::Clock& clock, Network& network) : clock_(clock), network_(network) {}

WorkflowLoop::~WorkflowLoop() = default;

void WorkflowLoop::spawn(boost::asio::awaitable<void> coroutine) {
  co_spawn(io_, std::move(coroutine), [](const std::exception_ptr& exception) {
    if (exception) std::rethrow_exception(exception);
  });
  run_until_idle();
}

boost::asio::awaitable<Result<Reply>> WorkflowLoop::send(const Origin& origin, const TlsContext& trust,
                                                         const Request& request) {
  const auto initiate = [this, &origin, &trust, &request](auto handler) {
    const std::uint64_t id = ++last_id_;
    if (auto slot = boost::asio::get_associated_cancellation_slot(handler); slot.is_connected()) {
      slot.assign([this, id](boost::asio::cancellation_type) {
        const auto open = transfers_.find(id);
        const bool unsent = open != transfers_.end() && open->second->fetch->is_connecting();
        conclude(id, unsent ? connect_timeout_error()
                            : transfer_error(TransferFault::aborted, "the transfer was stopped"));
      });
    }
    Transfer& transfer = *transfers_.emplace(id, std::make_unique<Transfer>()).first->second;
    // Shared, because a std::function cannot hold a handler that only moves.
    transfer.done = [held = std::make_shared<decltype(handler)>(std::move(handler))](Result<Reply> result) {
      (*held)(std::move(result));
    };
    const auto on_head = [&transfer](Head& head) { transfer.reply = {head.status, std::move(head.headers)}; };
    const auto on_body = [&transfer](std::string_view piece) {
      transfer.too_long = transfer.too_long || transfer.reply.body.size() + piece.size() > longest_reply;
      if (!transfer.too_long) transfer.reply.body += piece;
    };
    const auto on_end = [this, id, &transfer](FetchError how, std::string_view why) {
      conclude(id, transfer.too_long
                       ? transfer_error(TransferFault::too_long, "the reply is longer than 64 MiB")
                       : error_of(how, why));
      run_until_idle();
    };
    transfer.fetch.emplace(network_, origin, trust, request, Fetch::Handlers{on_head, on_body, on_end});
  };
  return boost::asio::async_initiate<const boost::asio::use_awaitable_t<>&, void(Result<Reply>)>(
      initiate, boost::asio::use_awaitable);
}

void WorkflowLoop::conclude(std::uint64_t transfer, std::optional<Error> error) {
  const auto entry = transfers_.extract(transfer);
  if (!entry) return;
  Transfer& ended = *entry.mapped();
  Result<Reply> result = error ? Result<Reply>(std::move(*error)) : Result<Reply>(std::move(ended.reply));
  post(io_,
       [done = std::move(ended.done), result = std::move(result)]() mutable { done(std::move(result)); });
}

WorkflowLoop::AlarmId WorkflowLoop::at(resilience::Moment moment, std::function<void()> ring) {
  const AlarmId id = ++last_id_;
  Alarm& alarm = alarms_.try_emplace(id, clock_).first->second;
  alarm.set(std::min(moment.time_since_epoch(), forever), [this, id, ring = std::move(ring)] {
    alarms_.erase(id);
    ring();
    run_until_idle();
  });
  return id;
}

void WorkflowLoop::run_until_idle() {
  io_.restart();
  io_.poll();
}

}  // namespace brownout
