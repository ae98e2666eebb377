#include "mocks/apis/api.hpp"
#include "mocks/faults/fault.hpp"
#include "mocks/http/date.hpp"
#include "mocks/http/hints.hpp"
#include "mocks/routing/replies.hpp"

namespace brownout::faults {
namespace {

using namespace std::chrono;

enum class HintSpelling { seconds, date, rfc850, asctime, ms };

class StatusFault final : public Fault {
 public:
  explicit StatusFault(Settings& settings)
      : status_(settings.integer("status", 200, 599)),
        own_(settings.reply()),
        has_own_body_(settings.has("json") || settings.has("body")),
        retry_after_(settings.duration("retry_after")),
        spelling_(choice_or(settings, "retry_after_as", {"seconds", "date", "rfc850", "asctime", "ms"},
                            HintSpelling::seconds)),
        error_(settings.choice("error", named_errors)),
        permanent_(settings.flag("permanent")),
        delay_(settings.duration("delay").value_or(Duration::zero())),
        plain_(usual_error(nullptr, static_cast<int>(status_.value_or(503)))) {
    if (settings.has("retry_after_as") && !settings.has("retry_after")) {
      settings.report_error("retry_after_as", "there is no wait to spell", R"(add retry_after = "2s")");
    }
  }

  bool needs_api() const override { return error_.has_value(); }

  Symptom symptom() const override { return Symptom::error_status; }

  void apply(Delivery& delivery, const FaultContext& context, FaultMemory&) const override {
    Reply reply = base_reply(context.api);
    if (own_) {
      Reply own = filled_in(*own_, context.lookup);
      if (has_own_body_) reply.body = std::move(own.body);
      set_headers(reply.headers, own.headers);
    }
    if (retry_after_) add_hint(reply.headers, context.calendar + delay_);
    const bool named_permanent = error_ && is_permanent(static_cast<NamedError>(*error_));
    delivery.permanent = permanent_.value_or(named_permanent || is_permanent(reply));
    // Following a redirect is as right as refusing to.
    delivery.tolerable = reply.status / 100 == 3;
    delivery.fails = true;
    delivery.delay = delay_;
    delivery.reply = std::move(reply);
  }

 private:
  Reply base_reply(const Api* api) const {
    if (!api) return plain_;
    if (!error_) return usual_error(api, plain_.status);
    Reply reply = api->named_error(static_cast<NamedError>(*error_));
    if (status_) reply.status = plain_.status;
    return reply;
  }

  void add_hint(Pairs& headers, time_point<system_clock, Duration> sent) const {
    if (spelling_ == HintSpelling::ms) {
      return set_header(headers, "retry-after-ms", std::to_string(ceil<milliseconds>(*retry_after_).count()));
    }
    if (spelling_ == HintSpelling::seconds) {
      return set_header(headers, "Retry-After", std::to_string(ceil<seconds>(*retry_after_).count()));
    }
    const auto spelling = spelling_ == HintSpelling::rfc850    ? DateSpelling::rfc850
                          : spelling_ == HintSpelling::asctime ? DateSpelling::asctime
                                                               : DateSpelling::standard;
    set_header(headers, "Retry-After", http_date(ceil<seconds>(sent + *retry_after_), spelling));
  }

  std::optional<std::int64_t> status_;
  std::optional<Reply> own_;
  bool has_own_body_;
  std::optional<Duration> retry_after_;
  HintSpelling spelling_;
  std::optional<std::size_t> error_;
  std::optional<bool> permanent_;
  Duration delay_;
  Reply plain_;
};

}  // namespace

FaultPointer status(Settings& settings) { return std::make_shared<StatusFault>(settings); }

}  // namespace brownout::faults
