#include "harness/scenario/toml/node.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/base/placeholders.hpp"

namespace brownout {

std::shared_ptr<const SourceFile> make_source(std::filesystem::path path, std::string text) {
  std::vector<std::size_t> line_starts{0};
  for (auto end = text.find('\n'); end != std::string::npos; end = text.find('\n', end + 1))
    line_starts.push_back(end + 1);
  auto folder = path.parent_path();
  return std::make_shared<SourceFile>(
      SourceFile{std::move(path), std::move(text), std::move(line_starts), std::move(folder)});
}

std::size_t Span::line() const {
  return std::ranges::upper_bound(file->line_starts, offset) - file->line_starts.begin();
}

std::string Span::place() const {
  return fmt::format("{}:{}", file->path.lexically_normal().string(), line());
}

const Node* Node::find(std::string_view name) const {
  const auto found = std::ranges::find(items, name, &Node::key);
  return is(Kind::table) && found != items.end() ? &*found : nullptr;
}

Span Node::key_span() const {
  if (key.empty()) return span;
  const auto start = span.file->line_starts[span.line() - 1];
  // A value follows its key, but the place of a [table] is its header, which holds the key.
  const auto before = std::string_view(span.file->text).substr(start, span.offset - start).rfind(key);
  if (before != std::string_view::npos) return {span.file, start + before, key.size()};
  const auto within = std::string_view(span.file->text).substr(span.offset, span.length).find(key);
  return within == std::string_view::npos ? span : Span{span.file, span.offset + within, key.size()};
}

std::filesystem::path Node::resolve(const std::string& path) const {
  const auto resolved = span.file->folder / path;
  return resolved.empty() ? "." : resolved;
}

std::string Node::json() const {
  if (is(Kind::string) || is(Kind::date)) return fmt::format("\"{}\"", escape(text, Escaping::json));
  if (!is(Kind::table) && !is(Kind::list)) return text;
  std::string inside;
  for (const auto& item : items) {
    if (!inside.empty()) inside += ',';
    if (is(Kind::table)) inside += fmt::format("\"{}\":", escape(item.key, Escaping::json));
    inside += item.json();
  }
  return is(Kind::table) ? "{" + inside + "}" : "[" + inside + "]";
}

}  // namespace brownout
