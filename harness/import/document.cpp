#include "harness/import/document.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>

#include <boost/json/parser.hpp>
#include <fmt/format.h>

#include "core/base/bad_input.hpp"
#include "core/base/json_path.hpp"
#include "core/base/read_file.hpp"
#include "core/base/strings.hpp"
#include "core/base/text.hpp"

namespace brownout {
namespace {

namespace json = boost::json;

constexpr int deepest_document = 200;

json::value from_json_text(std::string_view text) {
  json::parse_options options;
  options.max_depth = deepest_document;
  options.allow_comments = options.allow_trailing_commas = true;
  json::parser parser({}, options);
  boost::system::error_code error;
  const std::size_t used = parser.write(text.data(), text.size(), error);
  if (error)
    throw BadInput(fmt::format("it is not JSON at line {}: {}",
                               std::ranges::count(text.substr(0, used), '\n') + 1, error.message()));
  return parser.release();
}

class YamlReader {
 public:
  json::value convert(const YAML::Node& node, int depth) {
    // An alias stands for all that its anchor holds, so a small file can be a huge document, or an endless
    // one.
    constexpr std::size_t most_bytes = std::size_t{512} << 20;
    bytes_ += sizeof(json::value) + (node.IsScalar() ? node.Scalar().size() : 0);
    if (depth > deepest_document || bytes_ > most_bytes)
      throw BadInput(
          fmt::format("at line {} it is nested more than {} deep, or its aliases make it over {} MiB",
                      node.Mark().line + 1, deepest_document, most_bytes >> 20));
    if (node.IsScalar()) return scalar(node);
    if (node.IsMap()) return mapping(node, depth);
    if (!node.IsSequence()) return nullptr;
    json::array items;
    for (const auto& item : node) items.push_back(convert(item, depth + 1));
    return items;
  }

 private:
  static json::value scalar(const YAML::Node& node) {
    const std::string& text = node.Scalar();
    const bool is_plain = node.Tag() == "?";
    const auto typed = is_plain && text.size() < 32 ? parse_json(lower(text)) : std::nullopt;
    return typed && (typed->is_number() || typed->is_bool()) ? *typed : json::value(valid_utf8(text));
  }

  json::value mapping(const YAML::Node& node, int depth) {
    json::object members;
    for (const auto& entry : node) {
      json::value value = convert(entry.second, depth + 1);
      if (entry.first.Scalar() != "<<") {
        members[valid_utf8(entry.first.Scalar())] = std::move(value);
        continue;
      }
      if (!value.is_array()) value = json::array(1, value);
      for (const auto& merged : value.get_array())
        members.insert(object_in(merged).begin(), object_in(merged).end());
    }
    return members;
  }

  std::size_t bytes_ = 0;
};

}  // namespace

json::value load_document(const std::filesystem::path& file) {
  constexpr std::size_t most_bytes = 256 << 20;
  try {
    const std::string text = valid_utf8(as_plain_utf8(read_file(file, most_bytes)));
    const auto start = trimmed(text);
    if (start.empty()) throw BadInput("it is empty");
    return start.starts_with('{') || start.starts_with("//") || start.starts_with("/*")
               ? from_json_text(text)
               : YamlReader().convert(YAML::Load(text), 0);
  } catch (const YAML::Exception& error) {
    throw BadInput(fmt::format("cannot read {}: it is not YAML at line {}: {}", file.string(),
                               error.mark.line + 1, error.msg));
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("cannot read {}: {}", file.string(), error.what()));
  }
}

}  // namespace brownout
