#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace brownout {

inline constexpr std::string_view redacted = "[redacted]";

/// The credentials that were seen, so that they can be kept out of every output.
class Secrets {
 public:
  void learn(std::string_view value);
  void learn(const Secrets& others);
  /// Learns those that the text gives away by itself, as `api_key=...` or a URL with a password does.
  void learn_in(std::string_view text);
  /// That value is a thing's name, although it stands under one such as `key`. What was learnt before stays
  /// hidden.
  void exempt(std::string_view value) { exempt_.emplace(value); }
  bool is_exempt(std::string_view value) const { return exempt_.contains(value); }

  /// Hides those, and the values that were learnt: also where they are encoded, or the text was cut within
  /// one.
  std::string scrub(std::string_view text) const;
  /// For what is no text, and has lengths in it: writes x over the values that were learnt, and over those
  /// that are credentials by their very form.
  std::string blank_out(std::string bytes) const;

 private:
  /// From the first byte to the one after the last.
  using Stretches = std::vector<std::pair<std::size_t, std::size_t>>;

  void add(std::string_view value);
  std::size_t secret_at(std::string_view text) const;
  Stretches stretches_in(std::string_view text) const;
  void add_remainders(std::string_view text, Stretches& stretches) const;

  /// By their first bytes, so that scrubbing does not slow down as they grow in number.
  std::unordered_map<std::uint64_t, std::set<std::string, std::less<>>> values_;
  std::set<std::string, std::less<>> exempt_;
  std::size_t bytes_ = 0;
  std::array<std::uint64_t, 32> searched_{};  ///< digests of recent texts, since headers repeat
};

}  // namespace brownout
