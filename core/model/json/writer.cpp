#include <cmath>
#include <cstdlib>
#include <ranges>
#include <utility>

#include <boost/json/parse.hpp>
#include <boost/json/serializer.hpp>
#include <fmt/compile.h>
#include <fmt/format.h>

#include "core/base/percent.hpp"
#include "core/base/text.hpp"
#include "core/model/json/fields.hpp"
#include "core/model/json/results_json.hpp"

namespace brownout {
namespace {

using json_fields::As;

/// Writes values as it walks them. Boost.JSON quotes the strings; fmt writes the numbers, because
/// Boost.JSON spells 41.2 as 4.12E1.
class JsonWriter {
 public:
  explicit JsonWriter(std::function<void(std::string_view)> sink, bool is_trace = false)
      : sink_{std::move(sink)}, is_trace_{is_trace} {}

  void write_document(const auto& value) {
    write(value, As::plain);
    put("\n");
    flush();
  }

 private:
  static constexpr std::size_t piece_bytes = std::size_t{64} << 10U;

  void put(std::string_view text) { out_.append(text); }

  void flush() {
    sink_({out_.data(), out_.size()});
    out_.clear();
  }

  void write(bool value, As /*as*/) { put(value ? "true" : "false"); }

  void write(std::int64_t value, As /*as*/) { fmt::format_to(fmt::appender(out_), FMT_COMPILE("{}"), value); }

  void write(int value, As as) {
    if (value == 0 && as == As::null_if_none) return put("null");
    fmt::format_to(fmt::appender(out_), FMT_COMPILE("{}"), value);
  }

  void write(std::uint64_t value, As as) {
    if (as == As::hex) {
      fmt::format_to(fmt::appender(out_), "\"{:016x}\"", value);
    } else {
      fmt::format_to(fmt::appender(out_), FMT_COMPILE("{}"), value);
    }
  }

  void write(double value, As /*as*/) {
    if (!std::isfinite(value)) return put("null");
    fmt::format_to(fmt::appender(out_), "{}", value);
  }

  /// Exact milliseconds, with no trailing zero.
  void write(Duration value, As /*as*/) {
    const auto [whole, fraction] = std::lldiv(value.count(), 1'000'000);
    if (value < Duration::zero()) put("-");
    fmt::format_to(fmt::appender(out_), FMT_COMPILE("{}"), std::abs(whole));
    if (fraction == 0) return;
    fmt::format_to(fmt::appender(out_), ".{:06}", std::abs(fraction));
    while (out_[out_.size() - 1] == '0') out_.resize(out_.size() - 1);
  }

  void write(const std::string& value, As as) {
    if (value.empty()) return put(as == As::null_if_none ? "null" : "\"\"");
    const std::string text = as == As::bytes ? url_encoded(value) : valid_utf8(value);
    if (as == As::json && is_object(text)) return put(text);
    serializer_.reset(boost::json::string_view{text});
    std::array<char, 1024> buffer;
    while (!serializer_.done()) put(serializer_.read(buffer.data(), buffer.size()));
  }

  template <class Enum>
    requires std::is_enum_v<Enum>
  void write(Enum value, As /*as*/) {
    put("\"");
    put(name_in(json_fields::names_of(value), value));
    put("\"");
  }

  void write(const json_fields::Nullable auto& value, As as) {
    if (!value) return put("null");
    write(*value, as);
  }

  template <class First, class Second>
  void write(const std::pair<First, Second>& pair, As as) {
    put("[");
    write(pair.first, as);
    put(",");
    write(pair.second, as);
    put("]");
  }

  /// An object in a list gets a line of its own, so that a stored baseline diffs and greps well.
  template <std::ranges::range List>
  void write(const List& list, As as) {
    const bool own_lines = !is_trace_ && json_fields::Described<const typename List::value_type>;
    put("[");
    for (bool first = true; const auto& element : list) {
      if (!std::exchange(first, false)) put(",");
      if (own_lines) put("\n");
      write(element, as);
      if (out_.size() >= piece_bytes) flush();
    }
    put("]");
  }

  template <class Struct>
    requires json_fields::Described<const Struct>
  void write(const Struct& object, As /*as*/) {
    put("{");
    bool first = true;
    json_fields::fields(object, [&]<class T>(std::string_view key, const T& member, As as = As::plain) {
      if (as == As::only_in_trace && !is_trace_) return;
      if constexpr (json_fields::Nullable<T> || std::same_as<T, bool>) {
        if (as == As::if_present && !member) return;
      } else if constexpr (std::ranges::range<T>) {
        if (as == As::if_present && member.empty()) return;
      }
      put(std::exchange(first, false) ? "\"" : ",\"");
      put(key);
      put("\":");
      write(member, as);
    });
    put("}");
  }

  static bool is_object(std::string_view text) {
    boost::system::error_code error;
    return boost::json::parse(text, error).is_object();
  }

  std::function<void(std::string_view)> sink_;
  bool is_trace_;
  fmt::memory_buffer out_;
  boost::json::serializer serializer_;
};

}  // namespace

void stream_json(const Results& results, const std::function<void(std::string_view)>& sink) {
  JsonWriter{sink}.write_document(json_fields::Document<const Results>{results_format, results});
}

std::string render_json(const Results& results) {
  std::string text;
  stream_json(results, [&](std::string_view piece) { text += piece; });
  return text;
}

std::string render_trace(const StoredTrace& trace) {
  std::string text;
  JsonWriter{[&](std::string_view piece) { text += piece; }, true}.write_document(trace);
  return text;
}

std::string render_history_json(const ScenarioResult& scenario) {
  std::string text;
  JsonWriter{[&](std::string_view piece) { text += piece; }}.write_document(scenario);
  return text;
}

}  // namespace brownout
