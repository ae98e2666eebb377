#include <brownout/resilience/detail/nest.hpp>
#include <fmt/format.h>

namespace brownout::resilience::detail {

bool is_undone_around(const Context& call, std::string_view write, const std::string& key) {
  const Nest* outer = call.inherited.enclosure.nest.get();
  return outer && outer->undone_keys().has(write, key);
}

std::string usable_key(const UndoneKeys& own, const Context& call, std::string_view write,
                       const std::string& key) {
  std::string usable = key;
  for (int round = 2; own.has(write, usable) || is_undone_around(call, write, usable); ++round) {
    usable = fmt::format("{}-try{}", key, round);
  }
  return usable;
}

void retire_key(UndoneKeys& own, const Context& call, std::string_view write, const std::string& key) {
  if (key.empty()) return;
  own.add(write, key);
  if (const Nest* outer = call.inherited.enclosure.nest.get()) outer->undone_keys().add(write, key);
}

}  // namespace brownout::resilience::detail
