#include "harness/run/request_faults.hpp"

#include <array>

namespace brownout {

RequestTraits traits_of(const Exchange& exchange, const RouteFacts& route, bool restarts) {
  if (exchange.detail.sent)
    return {.writes = exchange.detail.sent->may_write(), .is_bytes = true, .restarts = restarts};
  const auto& reply = exchange.detail.reply;
  // A body that is too long to keep is a body all the same.
  const bool has_body = exchange.status / 100 == 2 && exchange.status != 204 && exchange.method != "HEAD" &&
                        (!reply || !reply->empty());
  return {.writes = exchange.effect != 0 || !route.undoes.empty(),
          .has_credentials = exchange.credentials != 0,
          .has_reply_body = has_body,
          .has_json_reply = has_body && exchange.detail.reply_is_json,
          .has_soft_errors = exchange.detail.request.protocol != Protocol::plain,
          .restarts = restarts,
          .has_items = !exchange.detail.items.empty(),
          .has_session = exchange.detail.has_session};
}

std::span<const RequestFault> request_faults() {
  using Role = RequestFault::Role;
  static constexpr auto all = std::to_array<RequestFault>({
      {"503", "503", "gets a 503", "kind = \"status\"\nstatus = 503\n", nullptr, Role::outage, true},
      {"rejected", "422", "is rejected with a 422", "kind = \"status\"\nstatus = 422\n"},
      {"request_lost", "request lost", "is lost on its way", "kind = \"reset\"\n", nullptr, Role::ordinary,
       true, false, true},
      {"reply_lost", "reply lost", "commits and loses its reply", "kind = \"reset\"\ncommit = true\n",
       &RequestTraits::writes, Role::ordinary, false, false, true},
      {"malformed", "bad JSON", "gets broken JSON", "kind = \"malformed_json\"\n",
       &RequestTraits::has_json_reply},
      {"hang", "hang", "is carried out but never answered", "kind = \"hang\"\ncommit = true\n", nullptr,
       Role::hang, false, false, true},
      {"rate_limited", "429", "gets a 429 with a Retry-After",
       "kind = \"status\"\nstatus = 429\nretry_after = \"5s\"\n", nullptr, Role::hint, false, true},
      {"unauthorized", "401", "gets a 401",
       "kind = \"status\"\nstatus = 401\nheaders = { WWW-Authenticate = \"Bearer\" }\n",
       &RequestTraits::has_credentials, Role::ordinary, false, true},
      {"cut", "cut body", "gets half of its reply", "kind = \"truncate\"\n", &RequestTraits::has_reply_body,
       Role::ordinary, false, true},
      {"redirect", "307", "is redirected",
       "kind = \"status\"\nstatus = 307\nheaders = { Location = \"{{request.target}}\" }\n", nullptr,
       Role::ordinary, false, true},
      {"soft_error", "error in a 200", "gets a 200 that holds an error", "kind = \"soft_error\"\n",
       &RequestTraits::has_soft_errors, Role::ordinary, false, true},
      {"late_commit", "late commit", "loses its connection and commits five minutes later",
       "kind = \"reset\"\ncommit = \"5m\"\n", &RequestTraits::writes, Role::late_commit},
      {"crash", "crash after it", "is carried out as the program crashes", "kind = \"crash\"\n", nullptr,
       Role::crash, false, false, true},
      {"crash_before", "crash before it", "is lost as the program crashes",
       "kind = \"crash\"\ncommit = false\n", &RequestTraits::writes, Role::crash, false, false, true},
      {"partial", "an item fails", "gets a 200 in which an item failed", "kind = \"partial\"\n",
       &RequestTraits::has_items},
      {"session_lost", "session lost", "finds its session gone", "kind = \"session_lost\"\n",
       &RequestTraits::has_session},
  });
  return all;
}

}  // namespace brownout
