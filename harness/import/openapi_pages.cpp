#include <algorithm>

#include "core/base/schema_plain_values.hpp"
#include "harness/import/operation.hpp"
#include "mocks/resources/paging.hpp"

namespace brownout {
namespace {

/// Of the objects around a list.
constexpr int deepest_envelope = 2;

/// As next, nextPageToken and @odata.nextLink do. A next_payment does not.
bool leads_to_next_page(std::string_view field) {
  const std::string snake = snake_case(field);
  const auto words = split(snake, '_');
  const auto is_of_paging = [](std::string_view word) {
    return is_among(
        word, {"next", "odata", "page", "url", "uri", "link", "href", "token", "cursor", "marker", "offset",
               "records", "results", "continuation", "start", "starting", "after", "number", "batch"});
  };
  return is_among(bare_name(field), {"continue", "continuation", "continuationtoken", "cursor", "endcursor",
                                     "after", "pagetoken", "paginationtoken"}) ||
         (std::ranges::count(words, "next") > 0 && std::ranges::all_of(words, is_of_paging));
}

bool tells_of_pages(const boost::json::value& envelope, int depth) {
  return depth <= deepest_envelope && std::ranges::any_of(object_in(envelope), [&](const auto& field) {
           return (leads_to_next_page(field.key()) && (depth == 0 || field.value().is_string())) ||
                  (depth < deepest_envelope && says_more_follows(field.key())) ||
                  tells_of_pages(field.value(), depth + 1);
         });
}

/// OpenAPI has these keys in a parameter's schema, and Swagger in the parameter itself.
const boost::json::value& of_parameter(Description& description, SchemaPart parameter, std::string_view key) {
  return *description.field((*parameter["schema"]).is_null() ? parameter : parameter["schema"], key);
}

/// `since` and `before` may also take a date, and then only narrow the list.
PagingRole role_of(Description& description, SchemaPart parameter) {
  const PagingRole role =
      *parameter["in"] == "query" ? paging_role_of(text_in(*parameter["name"])) : PagingRole::none;
  const bool is_date =
      text_in(of_parameter(description, parameter, "format")).starts_with("date") ||
      (*parameter["name"] == "since" && of_parameter(description, parameter, "type") != "integer");
  return is_date ? PagingRole::none : role;
}

class PageLinks {
 public:
  PageLinks(Description& description, boost::json::object& resource)
      : description_(description), resource_(resource) {}

  /// `example` may be null, where only the schema has this part of the envelope.
  void end_pages(boost::json::value* example, SchemaPart schema, const std::string& path, int depth) {
    auto properties = description_.properties_of(schema);
    boost::json::object* fields = example ? example->if_object() : nullptr;
    for (const auto& field : fields ? *fields : boost::json::object()) {
      properties.emplace(field.key(), Description::Property{schema[""]});
    }
    for (const auto& [name, property] : properties) {
      boost::json::value* value = fields ? fields->if_contains(name) : nullptr;
      if (leads_to_next_page(name)) {
        const bool is_gone = end_at(value, property, path + name);
        if (is_gone && fields) fields->stable_erase(name);
      } else if (depth < deepest_envelope && (!value || value->is_object())) {
        end_pages(value, property.schema, path + name + ".", depth + 1);
      }
    }
  }

 private:
  /// Notes the field, and gives it the value that it has on the last page. True if it is not there then.
  bool end_at(boost::json::value* value, const Description::Property& property, std::string path) {
    const boost::json::value& schema = *description_.resolve(property.schema);
    const boost::json::value shown = value ? *value : nullptr;
    const std::string name = bare_name(path.substr(path.rfind('.') + 1));
    if (shown.is_bool() || has_type(schema, "boolean")) return false;
    const auto inner = description_.properties_of(property.schema);
    bool is_url = name.ends_with("url") || name.ends_with("uri") || name.ends_with("link") ||
                  text_in(member(schema, "format")).starts_with("ur") ||
                  text_in(shown).find('?') != std::string_view::npos ||
                  (name == "next" && shown.is_null() && !has_type(schema, "integer") &&
                   lower(text_in(member(schema, "description"))).find("cursor") == std::string::npos);
    for (const auto* part : {"href", "url", "link", "after"}) {
      if (!inner.contains(part) && member(shown, part).is_null()) continue;
      is_url = std::string_view(part) != "after";
      path.append(".").append(part);
      break;
    }
    resource_.emplace(is_url ? "next_url" : "next", path);
    if (!value || value->is_null()) return false;
    const bool takes_null = schema.is_null() || may_be_null(schema);
    *value = !takes_null && has_type(schema, "string") ? boost::json::value("") : nullptr;
    return !takes_null && !property.is_required && shown != "";
  }

  Description& description_;
  boost::json::object& resource_;
};

/// By the names that envelopes use, then by the path's own last word, then by holding objects.
std::optional<std::string> likeliest_list(const boost::json::value& envelope, std::string_view last_word,
                                          int depth) {
  std::optional<std::string> best;
  int best_fit = -1;
  for (const auto& [name, value] : object_in(envelope)) {
    if (!value.is_array() || is_among(name, {"errors", "warnings", "links", "included"})) continue;
    const int fit = (is_among(bare_name(name),
                              {"items", "data", "results", "value", "values", "records", "content", "hits"})
                         ? 4
                         : 0) +
                    (bare_name(name) == last_word ? 2 : 0) +
                    (!value.get_array().empty() && value.get_array().front().is_object() ? 1 : 0);
    if (fit > std::exchange(best_fit, std::max(best_fit, fit))) best = name;
  }
  for (const auto& [name, value] : object_in(envelope)) {
    if (best || depth > 0) break;
    if (const auto inner = likeliest_list(value, last_word, depth + 1))
      best = std::string(name) + "." + *inner;
  }
  return best;
}

}  // namespace

std::optional<std::string> list_in(const DescribedOperation& operation, bool is_of_resource) {
  const boost::json::value& body = operation.content.value;
  if (!operation.content.is_json) return std::nullopt;
  const bool has_pages =
      tells_of_pages(body, 0) || std::ranges::any_of(operation.parameters, [](SchemaPart parameter) {
        return *parameter["in"] == "query" && paging_role_of(text_in(*parameter["name"])) > PagingRole::size;
      });
  // What has an id of its own is an item, whatever lists it holds.
  if ((!is_of_resource && !has_pages) || !member(body, "id").is_null()) return std::nullopt;
  if (body.is_array()) return "";
  const std::string shape = without_names(operation.route.path);
  const std::string last_word = bare_name(shape.substr(shape.rfind('/') + 1));
  auto list = likeliest_list(body, last_word, has_pages ? 0 : 1);
  // A setting that happens to hold a list has many other fields.
  constexpr std::size_t most_around_list = 5;
  return has_pages || object_in(body).size() <= most_around_list ? list : std::nullopt;
}

void guess_pages(DescribedOperation& operation, Description& description) {
  boost::json::object& resource = operation.route.resource;
  boost::json::object links;
  PageLinks(description, links).end_pages(&operation.content.value, operation.content.schema, "", 0);
  const auto cursor_field = text_in(member(links, "next"));
  const bool gives_cursor =
      !cursor_field.empty() && !is_among(bare_name(cursor_field), {"nextpage", "nextoffset"});
  std::vector<std::pair<int, std::string_view>> choosers;
  for (const SchemaPart parameter : operation.parameters) {
    const PagingRole role = role_of(description, parameter);
    const auto name = text_in(*parameter["name"]);
    const auto& usual = of_parameter(description, parameter, "default");
    if (role == PagingRole::size && usual.is_int64() && usual.get_int64() > 0)
      resource["page_size"] = std::min<std::int64_t>(usual.get_int64(), 1'000'000);
    if (role == PagingRole::number &&
        (usual == 0 || (usual.is_null() && of_parameter(description, parameter, "minimum") == 0)))
      resource["first_page"] = 0;
    const bool goes_back = name.find("efore") != std::string_view::npos;
    if (role > PagingRole::size)
      choosers.emplace_back(goes_back ? 2 : (role == PagingRole::cursor) == gives_cursor ? 0 : 1, name);
  }
  std::ranges::sort(choosers);
  if (choosers.empty() && links.contains("next_url")) choosers.emplace_back(0, "cursor");
  if (choosers.empty()) return void(resource.erase("page_size"));
  boost::json::array& names = resource["page"].emplace_array();
  for (const auto& [rank, name] : choosers) names.emplace_back(name);
  resource.insert(links.begin(), links.end());
}

}  // namespace brownout
