#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>

namespace brownout {

/// The credentials that were seen, so that they can be kept out of every output.
class Secrets {
 public:
  void learn(std::string_view value);
  void learn(const Secrets& others);

  /// Hides the values that were learnt, and whatever follows a credential's name, as in `api_key=...`.
  std::string scrub(std::string_view text) const;

 private:
  std::size_t secret_at(std::string_view text) const;

  /// By their first bytes, so that scrubbing does not slow down as they grow in number.
  std::unordered_map<std::uint64_t, std::set<std::string, std::less<>>> values_;
  std::size_t bytes_ = 0;
};

}  // namespace brownout
