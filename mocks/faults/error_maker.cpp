#include "mocks/faults/error_maker.hpp"

#include "mocks/apis/api.hpp"
#include "mocks/http/date.hpp"
#include "mocks/routing/replies.hpp"

namespace brownout {

ErrorMaker::ErrorMaker(Settings& settings)
    : own_(settings.reply()),
      has_own_body_(settings.has("json") || settings.has("body")),
      has_spelling_(settings.has("retry_after_as")),
      spelling_(choice_or(settings, "retry_after_as",
                          {"seconds", "date", "rfc850", "asctime", "ms", "epoch", "reset"},
                          Spelling::seconds)) {}

Reply ErrorMaker::completed(Reply reply, const FaultContext& context, std::optional<Duration> wait) const {
  if (own_) {
    Reply own = filled_in(*own_, context.lookup);
    if (has_own_body_) reply.body = std::move(own.body);
    set_headers(reply.headers, own.headers);
  }
  const bool is_spelt = has_spelling_ && context.protocol != Protocol::grpc;
  if (wait && (is_spelt || !context.api || !context.api->put_hint(reply, *wait)))
    add_hint(reply.headers, *wait, context);
  return reply;
}

void ErrorMaker::add_hint(Pairs& headers, Duration wait, const FaultContext& context) const {
  using std::chrono::ceil;
  using std::chrono::seconds;
  const auto moment = ceil<seconds>(context.calendar + context.delay + wait);
  switch (spelling_) {
    case Spelling::seconds:
      return set_header(headers, "Retry-After", std::to_string(ceil<seconds>(wait).count()));
    case Spelling::ms:
      return set_header(headers, "retry-after-ms",
                        std::to_string(ceil<std::chrono::milliseconds>(wait).count()));
    case Spelling::epoch:
      add_header(headers, "X-RateLimit-Remaining", "0");
      return set_header(headers, "X-RateLimit-Reset", std::to_string(moment.time_since_epoch().count()));
    case Spelling::reset:
      add_header(headers, "RateLimit-Remaining", "0");
      return set_header(headers, "RateLimit-Reset", std::to_string(ceil<seconds>(wait).count()));
    case Spelling::date:
      return set_header(headers, "Retry-After", http_date(moment));
    case Spelling::rfc850:
      return set_header(headers, "Retry-After", http_date(moment, DateSpelling::rfc850));
    case Spelling::asctime:
      return set_header(headers, "Retry-After", http_date(moment, DateSpelling::asctime));
  }
}

}  // namespace brownout
