#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Chance and digests are written out here, so that one seed gives one history with any standard library.
namespace brownout {

inline constexpr std::uint64_t empty_digest = 0xcbf29ce484222325;

/// FNV-1a. Pass an earlier digest to continue it.
constexpr std::uint64_t digest(std::string_view bytes, std::uint64_t state = empty_digest) {
  for (const char byte : bytes) state = (state ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return state;
}

/// A number that depends on every bit of both: for seeds of separate streams, and for keys of maps.
constexpr std::uint64_t mix(std::uint64_t first, std::uint64_t second) {
  std::uint64_t value = first * 0xd1342543de82ef95 + (second + 1) * 0x9e3779b97f4a7c15;
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

/// Twelve hexadecimal digits of `value`.
inline std::string token(std::uint64_t value) {
  std::string text(12, '0');
  for (char& digit : text) {
    digit = "0123456789abcdef"[value & 15];
    value >>= 4;
  }
  return text;
}

class Random {
 public:
  explicit Random(std::uint64_t seed) : seed_(seed) {}

  std::uint64_t next() { return mix(seed_, drawn_++); }
  /// Uniform in [0, 1).
  double fraction() { return static_cast<double>(next() >> 11) * 0x1p-53; }

 private:
  std::uint64_t seed_;
  std::uint64_t drawn_ = 0;
};

}  // namespace brownout
