#include <brownout/resilience/curl.hpp>

#include "transfer.hpp"

namespace brownout::resilience::curl {
namespace {

Result<HttpReply> perform(const Result<detail::HttpCall>& prepared) {
  if (!prepared) return prepared.error();
  const detail::HttpCall& call = prepared.value();
  const auto try_once = [&call](const Attempt& attempt) {
    detail::HttpAttempt hops(call);
    while (true) {
      if (auto result = hops.take(transfer(hops.hop(), attempt))) return std::move(*result);
    }
  };
  return run(call.policy, Operation{call.effect, try_once}, call.context);
}

}  // namespace

Result<HttpReply> send(const Policy& policy, HttpRequest request, Context context) {
  return perform(detail::prepare_call(std::move(request), policy, std::move(context)));
}

Result<HttpReply> send(const Attempt& attempt, HttpRequest request) {
  return perform(detail::prepare_attempt(std::move(request), attempt));
}

}  // namespace brownout::resilience::curl
