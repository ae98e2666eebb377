#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace brownout {

/// A file as clean UTF-8.
struct SourceFile {
  std::filesystem::path path;
  std::string text;
  std::vector<std::size_t> line_starts;
  std::filesystem::path folder;  ///< from which its paths start
};

std::shared_ptr<const SourceFile> make_source(std::filesystem::path path, std::string text);

/// A stretch of a file.
struct Span {
  std::shared_ptr<const SourceFile> file;
  std::size_t offset = 0;
  std::size_t length = 0;

  /// From 1.
  std::size_t line() const;
  /// "file:line"
  std::string place() const;
};

/// A TOML value that knows where it was written.
struct Node {
  enum class Kind { table, list, string, integer, real, boolean, date };

  Kind kind = Kind::table;
  std::string key;   ///< in its table
  std::string text;  ///< a string; any other single value as JSON spells it
  std::int64_t integer = 0;
  double real = 0;
  std::vector<Node> items;  ///< of a list or a table, in the file's order
  Span span;

  bool is(Kind other) const { return kind == other; }
  const Node* find(std::string_view name) const;
  /// Where its key stands, as near as can be told.
  Span key_span() const;
  /// A path that is written here, which is relative to this file.
  std::filesystem::path resolve(const std::string& path) const;
  std::string json() const;
};

}  // namespace brownout
