#pragma once

#include <string>
#include <string_view>

#include <brownout/resilience/cache.hpp>
#include <brownout/resilience/context.hpp>

namespace brownout::resilience::detail {

/// The latest keys whose writes were undone. A server answers such a key with its stored success, although
/// the booking is gone, so a write that is tried afresh needs another.
class UndoneKeys {
 public:
  void add(std::string_view write, const std::string& key) { keys_.put(entry(write, key), true, {}); }
  bool has(std::string_view write, const std::string& key) const {
    return keys_.get(entry(write, key), {}, {}).has_value();
  }

 private:
  static std::string entry(std::string_view write, const std::string& key) {
    return std::string(write) + '\n' + key;
  }

  Cache<bool> keys_{10'000};
};

/// Whether a call around `call`, or one nested in those, has undone the named write under the key.
bool is_undone_around(const Context& call, std::string_view write, const std::string& key);
/// `key`, or a successor of it if `own` or the enclosing call knows that the named write was undone under it.
std::string usable_key(const UndoneKeys& own, const Context& call, std::string_view write,
                       const std::string& key);
/// Tells both.
void retire_key(UndoneKeys& own, const Context& call, std::string_view write, const std::string& key);

}  // namespace brownout::resilience::detail
