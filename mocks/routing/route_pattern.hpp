#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace brownout {

/// "METHOD /path", where `*` is any method, `{name}` one segment or a part of one, `{name+}` one or several,
/// and `**` the rest.
struct RoutePattern {
  enum class Kind { literal, parameter, rest };
  /// What stands around a parameter in its segment, as in `{id}.json` and `{id}:cancel`. Decoded.
  struct Frame {
    std::string before;
    std::string after;
    bool spans_segments = false;

    /// Nothing if the segment has not this frame, or nothing within it.
    std::optional<std::string_view> value_in(std::string_view segment) const;
    std::size_t size() const { return before.size() + after.size(); }
    bool operator==(const Frame&) const = default;
  };
  struct Segment {
    Kind kind = Kind::literal;
    std::string text;  ///< a literal, decoded, or a parameter's name
    Frame frame;
  };

  static constexpr std::size_t most_segments = 64;

  std::string method;
  std::string path;
  std::vector<Segment> segments;

  /// Throws std::invalid_argument, which says what to write.
  static RoutePattern parse(std::string_view text);

  std::vector<std::string> parameters() const;
  /// The segments of a path that fits, one for each of the pattern: those of a `{name+}` are joined.
  std::vector<std::string> aligned(std::vector<std::string> path_segments) const;
  /// Of a path that fits. Empty if there is no such parameter.
  std::string value_of(std::string_view name, const std::vector<std::string>& path_segments) const;
  /// Equal for patterns that match the same requests.
  std::string shape() const;
};

}  // namespace brownout
