#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <ranges>

#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parser.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/json_path.hpp"
#include "core/base/percent.hpp"
#include "core/model/json/fields.hpp"
#include "core/model/json/migration.hpp"
#include "core/model/json/results_json.hpp"
#include "core/model/json/validation.hpp"

namespace brownout {
namespace {

namespace json = boost::json;
using json_fields::As;

/// A value is not what its place calls for. The place grows as the exception passes each level.
struct Mismatch : std::runtime_error {
  using std::runtime_error::runtime_error;
  std::string place;
};

/// Fills the structs of fields.hpp from a parsed tree.
class JsonReader {
 public:
  template <class T>
  static void read(const json::value& from, T& into, As as) {
    if (from.is_null() && (as == As::null_if_none || json_fields::Nullable<T>)) return;
    store(from, into, as);
  }

 private:
  static void expect(bool holds, std::string_view what) {
    if (!holds) throw Mismatch{fmt::format("expected {}", what)};
  }

  template <class T, class Step>
  static void read_within(const Step& step, const json::value& from, T& into, As as) {
    try {
      read(from, into, as);
    } catch (Mismatch& mismatch) {
      mismatch.place.insert(0, fmt::format(std::integral<Step> ? "[{}]" : ".{}", step));
      throw;
    }
  }

  static void store(const json::value& from, bool& into, As /*as*/) {
    expect(from.is_bool(), "true or false");
    into = from.get_bool();
  }

  static void store(const json::value& from, int& into, As /*as*/) {
    expect(from.is_int64() && from.get_int64() >= 0 && from.get_int64() <= std::numeric_limits<int>::max(),
           "a whole number from 0 to 2147483647");
    into = static_cast<int>(from.get_int64());
  }

  static void store(const json::value& from, std::int64_t& into, As /*as*/) {
    expect(from.is_int64(), "a whole number");
    into = from.get_int64();
  }

  static void store(const json::value& from, std::uint64_t& into, As as) {
    if (as == As::hex) {
      const std::string_view text = from.is_string() ? from.get_string().subview() : "";
      const auto [end, error] = std::from_chars(text.begin(), text.end(), into, 16);
      return expect(error == std::errc{} && end == text.end(), "a digest in hexadecimal");
    }
    expect(from.is_uint64() || (from.is_int64() && from.get_int64() >= 0), "a whole number from 0 up");
    into = from.to_number<std::uint64_t>();
  }

  static void store(const json::value& from, double& into, As /*as*/) {
    if (from.is_null()) return;  // what the writer makes of a figure that is not finite
    expect(from.is_number(), "a number");
    into = from.to_number<double>();
  }

  static void store(const json::value& from, Duration& into, As /*as*/) {
    expect(from.is_number(), "a time in milliseconds");
    const double bound = to_milliseconds(forever);
    double whole = 0;  // apart from its fraction, so that it stays exact however large
    const double fraction = std::modf(std::clamp(from.to_number<double>(), -bound, bound), &whole);
    into = std::chrono::milliseconds{std::llround(whole)} + Duration{std::llround(fraction * 1e6)};
  }

  static void store(const json::value& from, std::string& into, As as) {
    expect(from.is_string() || (as == As::json && from.is_object()),
           as == As::json ? "an object" : "a string");
    into = as == As::bytes ? percent_decoded(from.get_string()) : as_text(from);
  }

  template <class Enum>
    requires std::is_enum_v<Enum>
  static void store(const json::value& from, Enum& into, As /*as*/) {
    const auto& names = json_fields::names_of(into);
    const auto found =
        from.is_string() ? std::ranges::find(names, std::string_view(from.get_string())) : names.end();
    if (found == names.end()) throw Mismatch{fmt::format("expected one of {}", fmt::join(names, ", "))};
    into = static_cast<Enum>(found - names.begin());
  }

  template <class T>
  static void store(const json::value& from, std::optional<T>& into, As as) {
    store(from, into.emplace(), as);
  }

  template <class T>
  static void store(const json::value& from, std::shared_ptr<T>& into, As as) {
    auto made = std::make_shared<std::remove_const_t<T>>();
    store(from, *made, as);
    into = std::move(made);
  }

  template <class First, class Second>
  static void store(const json::value& from, std::pair<First, Second>& into, As as) {
    expect(from.is_array() && from.get_array().size() == 2, "a pair");
    read_within(0, from.get_array()[0], into.first, as);
    read_within(1, from.get_array()[1], into.second, as);
  }

  template <std::ranges::range List>
  static void store(const json::value& from, List& into, As as) {
    expect(from.is_array(), "a list");
    const json::array& items = from.get_array();
    if constexpr (requires { typename List::mapped_type; }) {
      insert_all<std::pair<typename List::key_type, typename List::mapped_type>>(from, into, as);
    } else if constexpr (requires { typename List::key_type; }) {
      insert_all<typename List::key_type>(from, into, as);
    } else {
      if constexpr (requires { into.resize(0); }) into.resize(items.size());
      if (items.size() != into.size()) throw Mismatch{fmt::format("expected a list of {}", into.size())};
      for (std::size_t index = 0; index < items.size(); ++index)
        read_within(index, items[index], into[index], as);
    }
  }

  template <class Item>
  static void insert_all(const json::value& from, auto& into, As as) {
    std::vector<Item> items;
    store(from, items, as);
    into.insert(items.begin(), items.end());
  }

  /// An unknown key is passed over: a later release may add keys to format 1.
  template <json_fields::Described Struct>
  static void store(const json::value& from, Struct& into, As /*as*/) {
    expect(from.is_object(), "an object");
    json_fields::fields(into, [&](std::string_view key, auto& member, As as = As::plain) {
      if (const auto* value = from.get_object().if_contains(key)) return read_within(key, *value, member, as);
      if (as == As::required) throw Mismatch{fmt::format("\"{}\" is missing", key)};
    });
  }
};

json::value parse_tree(std::string_view text, json::memory_resource& memory) {
  json::parse_options options;
  options.max_depth = 64;  // the format's own nesting, and the 32 levels that a log entry may have
  json::parser parser({}, options);
  parser.reset(&memory);
  boost::system::error_code error;
  const std::size_t used = parser.write(text.data(), text.size(), error);
  if (!error) return parser.release();
  const auto* cause = error == json::error::extra_data   ? "more text follows the results"
                      : error == json::error::incomplete ? "the file ends too early"
                                                         : "not valid JSON";
  throw BadResults{
      fmt::format("damaged at line {}: {}", std::ranges::count(text.substr(0, used), '\n') + 1, cause)};
}

void require_known_format(std::int64_t format) {
  if (format == results_format) return;
  if (format < results_format)
    throw BadResults{fmt::format("not a results file: there is no format {}", format)};
  throw BadResults{
      fmt::format("newer format: it has format {} and this brownout reads format {}; upgrade brownout",
                  format, results_format)};
}

}  // namespace

StoredTrace read_trace(std::string_view line) {
  json::monotonic_resource memory;
  StoredTrace trace;
  JsonReader::read(parse_tree(line, memory), trace, As::plain);
  return trace;
}

Results read_results(std::string_view text) {
  if (text.starts_with("\ufeff")) text.remove_prefix(3);
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) throw BadResults{"empty: it holds no results"};
  if (text[first] != '{') throw BadResults{"not a results file: it does not begin with a JSON object"};

  json::monotonic_resource memory;
  const json::value tree = parse_tree(text, memory);
  // A file of another kind or format would fail somewhere too, but the place would only mislead.
  const auto* format = tree.get_object().if_contains("format");
  if (!format) throw BadResults{"not a results file: it has no \"format\" at the top level"};
  if (format->is_int64()) require_known_format(format->get_int64());
  Results results{.scoring = 0};
  json_fields::Document<Results> document{0, results};
  try {
    JsonReader::read(tree, document, As::plain);
  } catch (const Mismatch& mismatch) {
    throw BadResults{fmt::format("damaged at {}: {}",
                                 mismatch.place.empty() ? "the top level" : mismatch.place.substr(1),
                                 mismatch.what())};
  }
  require_consistent(results);
  migrate(results);
  return results;
}

}  // namespace brownout
