#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>

#include "mocks/arrival.hpp"

namespace brownout {

/// Whether a header, query field or variable of this name holds a credential.
bool names_a_credential(std::string_view name);

/// The credentials that were seen, so that they can be kept out of every output.
class Secrets {
 public:
  void learn(std::string_view value);
  /// Learns a request's credentials, and gives a digest of them; 0 if it has none.
  std::uint64_t learn(const Arrival& arrival);
  /// Those that a command line gives away, as curl's does, even if no request ever gets through.
  void learn_from_command(const std::vector<std::string>& words);
  void learn(const Secrets& others);

  /// Hides the values that were learnt, and whatever follows a credential's name, as in `api_key=...`.
  std::string scrub(std::string_view text) const;

 private:
  void learn_from_options(const std::vector<std::string>& words);
  void learn_header(std::string_view name, std::string_view value);
  std::size_t secret_at(std::string_view text) const;

  /// By their first bytes, so that scrubbing does not slow down as they grow in number.
  std::unordered_map<std::uint64_t, std::set<std::string, std::less<>>> values_;
  std::size_t bytes_ = 0;
};

}  // namespace brownout
