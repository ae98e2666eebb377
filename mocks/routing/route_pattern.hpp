#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace brownout {

/// "METHOD /path", where `*` is any method, `{name}` one segment and `**` the rest.
struct RoutePattern {
  enum class Kind { literal, parameter, rest };
  struct Segment {
    Kind kind = Kind::literal;
    std::string text;  ///< a literal, decoded, or a parameter's name
  };

  static constexpr std::size_t most_segments = 64;

  std::string method;
  std::string path;
  std::vector<Segment> segments;

  /// Throws std::invalid_argument, which says what to write.
  static RoutePattern parse(std::string_view text);

  std::vector<std::string> parameters() const;
  /// Equal for patterns that match the same requests.
  std::string shape() const;
};

}  // namespace brownout
