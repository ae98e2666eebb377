#include "harness/checks/result/reply_values.hpp"

#include <algorithm>
#include <cctype>
#include <span>

#include "core/base/json_path.hpp"
#include "core/base/random.hpp"
#include "core/base/strings.hpp"
#include "core/identity/decompress.hpp"
#include "harness/checks/products/file_roles.hpp"

namespace brownout {
namespace {

void add_value(std::string_view text, ReplyValues& values) {
  constexpr std::size_t longest = 200;
  const auto words = words_in(text.substr(0, 20 * longest));
  if (words.empty()) return;
  std::uint64_t state = 0;
  for (const auto word : std::span(words).first(std::min(words.size(), most_words_in_value)))
    state = mix(state, digest(word));
  values.emplace(state, trimmed(text).substr(0, longest));
}

void add_json_values(const boost::json::value& value, ReplyValues& values) {
  if (value.is_object()) {
    for (const auto& field : value.get_object()) add_json_values(field.value(), values);
  } else if (value.is_array()) {
    for (const auto& item : value.get_array()) add_json_values(item, values);
  } else if (value.is_string() || value.is_number()) {
    add_value(as_text(value), values);
  }
}

}  // namespace

std::vector<std::string_view> words_in(std::string_view text) {
  const auto is_digit = [&](std::size_t at) {
    return at < text.size() && text[at] >= '0' && text[at] <= '9';
  };
  const auto is_in_word = [&](std::size_t at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    const bool joins_digits =
        (byte == '.' || byte == ':' || byte == '-') && is_digit(at - 1) && is_digit(at + 1);
    return byte >= 0x80 || std::isalnum(byte) != 0 || joins_digits;
  };
  std::vector<std::string_view> words;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t start = at;
    while (at < text.size() && is_in_word(at)) ++at;
    if (at > start) words.push_back(text.substr(start, at - start));
  }
  return words;
}

std::set<std::string_view> wording_of(std::string_view text) {
  std::set<std::string_view> words;
  for (const auto word : words_in(text)) {
    if (!has_digit(word)) words.insert(word);
  }
  return words;
}

ValueFinder::ValueFinder(const ReplyValues& values) {
  for (const auto& [value, text] : values) {
    const auto beginning = std::string_view(text).substr(0, longest);
    if (beginning.size() >= shortest && by_beginning_.emplace(beginning, text).second)
      lengths_[beginning.substr(0, shortest)].insert(beginning.size());
  }
}

std::string ValueFinder::as_text(std::string_view bytes) const {
  if (is_text(bytes)) return std::string(bytes);
  std::string lines;
  for (; !lengths_.empty() && bytes.size() >= shortest; bytes.remove_prefix(1)) {
    const auto lengths = bytes.front() == '\0' ? lengths_.end() : lengths_.find(bytes.substr(0, shortest));
    if (lengths == lengths_.end()) continue;
    for (const std::size_t length : lengths->second) {
      if (const auto found = by_beginning_.find(bytes.substr(0, length)); found != by_beginning_.end())
        lines.append(found->second).append("\n");
    }
  }
  return lines;
}

ReplyValues values_in(const Exchange& exchange) {
  if (!exchange.detail.reply) return {};
  ReplyValues values = values_in(*exchange.detail.reply);
  ReplyValues asked_for;
  for (const auto segment : split(exchange.path, '/')) add_value(segment, asked_for);
  for (const auto& [value, text] : asked_for) values.erase(value);
  return values;
}

ReplyValues values_in(std::string_view body) {
  constexpr std::size_t most_unpacked = 4 << 20;
  ReplyValues values;
  const std::string unpacked = is_text(body) ? "" : decompressed_start(body, most_unpacked);
  if (!is_text(body)) body = unpacked;
  if (!is_text(body)) return values;
  if (const auto document = parse_json(body)) {
    add_json_values(*document, values);
    return values;
  }
  for (auto line : split(body, '\n')) {
    if (line.starts_with("event:")) continue;
    if (line.starts_with("data:")) line.remove_prefix(line.find(':') + 1);
    if (const auto document = parse_json(line)) {
      add_json_values(*document, values);
    } else {
      for (const auto cell : split(line, ',')) add_value(cell, values);
    }
  }
  return values;
}

}  // namespace brownout
