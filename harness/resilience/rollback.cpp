#include <brownout/resilience/detail/undone_keys.hpp>
#include <brownout/resilience/rollback.hpp>

namespace brownout::resilience {

Context detail::begin_undo(const Context& call, std::string_view name, std::string key) {
  emit(call, {"rollback", "started", name});
  // An undo matters most when the call was cancelled or ran out of time.
  Context own = call;
  own.stop = {};
  own.deadline = never;
  own.idempotent = true;
  own.key = std::move(key);
  own.inherited.undoing = true;
  return own;
}

void detail::end_undo(const Context& call, std::string_view name, const Result<void>& result) {
  emit(call, {"rollback", result ? "undone" : "failed", name, 0, result ? nullptr : &result.error()});
}

void detail::forbid_retry_under(const Context& call, const std::string& key) {
  if (call.inherited.undone_keys && !key.empty()) call.inherited.undone_keys->add({}, key);
}

RollbackGuard::~RollbackGuard() {
  try {
    const Error error = fail(Error::permanent("abandoned", "the work was left without commit()"));
    if (!error.failed_undos.empty() && on_failed_undos_) on_failed_undos_(error);
  } catch (...) {
    return;  // from the sink or the hook, after the undos; it may not leave a destructor
  }
}

}  // namespace brownout::resilience
