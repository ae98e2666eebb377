#include <cstdio>

#include <brownout/resilience/detail/nest.hpp>
#include <brownout/resilience/rollback.hpp>

namespace brownout::resilience {

Context detail::begin_undo(const Context& call, std::string_view name, UndoTarget target) {
  emit(call, {"rollback", "started", name});
  // An undo matters most when the call was cancelled or ran out of time.
  Context own = call;
  own.stop = {};
  own.deadline = never;
  own.key = std::move(target.key);
  own.inherited = {.undoing = true, .key_honoured = target.key_honoured};
  return own;
}

void detail::end_undo(const Context& call, std::string_view name, const Result<void>& result) {
  emit(call, {"rollback", result ? "undone" : "failed", name, 0, result ? nullptr : &result.error()});
}

void detail::forbid_retry_under(const Context& call, const std::string& key) {
  const Nest* outer = call.inherited.enclosure.nest.get();
  if (outer && !key.empty()) outer->undone_keys().add({}, key);
}

void detail::report_failed_undos(const std::function<void(const Error&)>& handler,
                                 const Error& error) noexcept {
  try {
    handler(error);
  } catch (...) {
    std::fprintf(stderr, "rollback: its handler threw when it was told of this: %s\n",
                 describe(error).c_str());
  }
}

}  // namespace brownout::resilience
