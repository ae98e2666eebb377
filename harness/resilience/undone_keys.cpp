#include <brownout/resilience/detail/undone_keys.hpp>
#include <fmt/format.h>

namespace brownout::resilience::detail {

std::string usable_key(const UndoneKeys& own, const Context& call, std::string_view write,
                       const std::string& key) {
  const UndoneKeys* outer = call.inherited.undone_keys.get();
  std::string usable = key;
  for (int round = 2; own.has(write, usable) || (outer && outer->has(write, usable)); ++round) {
    usable = fmt::format("{}-try{}", key, round);
  }
  return usable;
}

void retire_key(UndoneKeys& own, const Context& call, std::string_view write, const std::string& key) {
  if (key.empty()) return;
  own.add(write, key);
  if (call.inherited.undone_keys) call.inherited.undone_keys->add(write, key);
}

std::shared_ptr<UndoneKeys> LazyUndoneKeys::get() {
  const std::lock_guard lock(mutex_);
  if (!keys_) keys_ = std::make_shared<UndoneKeys>();
  return keys_;
}

bool LazyUndoneKeys::has(std::string_view write, const std::string& key) const {
  const std::lock_guard lock(mutex_);
  return keys_ && keys_->has(write, key);
}

}  // namespace brownout::resilience::detail
