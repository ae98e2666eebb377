#include "mocks/grpc/status.hpp"

#include "mocks/apis/api.hpp"
#include "mocks/faults/error_maker.hpp"
#include "mocks/http/hints.hpp"
#include "mocks/tcp/error_codes.hpp"

namespace brownout::faults {
namespace {

class StatusFault final : public Fault {
 public:
  explicit StatusFault(Settings& settings)
      : status_(settings.integer("status", 200, 599)),
        code_(read_grpc_code(settings)),
        maker_(settings),
        forbids_retry_(code_ && is_never(settings.text("retry_after").value_or(""))),
        retry_after_(forbids_retry_ ? std::nullopt : settings.duration("retry_after")),
        error_(settings.choice("error", named_errors)),
        permanent_(settings.flag("permanent")),
        plain_(error_reply(status(), reason_phrase(status()))) {
    if (!status_ && !code_ && !error_ && !retry_after_ && !settings.has("headers"))
      raw_ = settings.text("body");
    if (code_ && error_)
      settings.report_error("code", "`code` and `error` both name the error", "leave one out");
    if (settings.has("retry_after_as") && !settings.has("retry_after")) {
      settings.report_error("retry_after_as", "there is no wait to spell", R"(add retry_after = "2s")");
    }
  }

  bool works_on_bytes() const override { return raw_.has_value(); }
  bool needs_api() const override { return error_.has_value(); }

  Symptom symptom() const override { return Symptom::error_status; }

  void apply(Delivery& delivery, const FaultContext& context, FaultMemory&) const override {
    if (context.statement) return void(delivery = {.raw = *raw_, .fails = true});
    Reply reply = maker_.completed(base_reply(context), context, retry_after_);
    const bool named_permanent = error_ && is_permanent(static_cast<NamedError>(*error_));
    delivery.permanent = permanent_.value_or(named_permanent || is_permanent(reply));
    // Following a redirect is as right as refusing to.
    delivery.tolerable = reply.status / 100 == 3;
    delivery.fails = true;
    delivery.reply = std::move(reply);
  }

 private:
  /// On the wire, that is a negative pushback.
  static bool is_never(std::string_view wait) { return iequals(wait, "never") || wait.starts_with('-'); }

  int status() const { return static_cast<int>(status_.value_or(code_ ? http_status_for(*code_) : 503)); }

  Reply base_reply(const FaultContext& context) const {
    if (code_ && context.protocol == Protocol::grpc) {
      Reply reply = grpc_error(*code_, "Injected by brownout");
      if (forbids_retry_) set_header(reply.headers, grpc_pushback_header, "-1");
      return reply;
    }
    if (!context.api) return plain_;
    if (!error_) return context.api->error(plain_.status, reason_phrase(plain_.status), *context.request);
    Reply reply = context.api->named_error(static_cast<NamedError>(*error_), *context.request);
    if (status_) reply.status = plain_.status;
    return reply;
  }

  std::optional<std::int64_t> status_;
  std::optional<GrpcCode> code_;
  ErrorMaker maker_;
  bool forbids_retry_;
  std::optional<Duration> retry_after_;
  std::optional<std::size_t> error_;
  std::optional<bool> permanent_;
  Reply plain_;
  std::optional<std::string> raw_;  ///< its `body`, if nothing else in it is of HTTP
};

/// The error with which a database itself would answer.
class DatabaseError final : public Fault {
 public:
  DatabaseError(const ErrorCode& kind, const std::string& code, Settings& settings)
      : kind_(kind), error_{code, settings.text("body").value_or(std::string(kind.message)), kind.is_fatal} {}

  bool works_on_bytes() const override { return true; }
  bool needs_bytes() const override { return true; }
  Symptom symptom() const override { return Symptom::error_status; }
  bool can_strike(const FaultContext& context) const override {
    return !context.continues && kind_.answers(*context.statement);
  }
  void apply(Delivery& delivery, const FaultContext&, FaultMemory&) const override {
    delivery = {.error = error_, .fails = true};
  }

 private:
  const ErrorCode& kind_;
  ServerError error_;
};

}  // namespace

FaultPointer status(Settings& settings) {
  const std::string code = upper(settings.text("code").value_or(""));
  if (const ErrorCode* kind = find_error_code(code))
    return std::make_shared<DatabaseError>(*kind, code, settings);
  return std::make_shared<StatusFault>(settings);
}

}  // namespace brownout::faults
