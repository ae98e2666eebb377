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
  return own;
}

void detail::end_undo(const Context& call, std::string_view name, const Result<void>& result) {
  emit(call, {"rollback", result ? "undone" : "failed", name, 0, result ? nullptr : &result.error()});
}

}  // namespace brownout::resilience
