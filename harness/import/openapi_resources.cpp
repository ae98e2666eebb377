#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "harness/import/operation.hpp"
#include "mocks/resources/item_fields.hpp"
#include "mocks/resources/paging.hpp"

namespace brownout {
namespace {

/// The operations on one collection, such as /orders, and on its items, /orders/{id}.
struct Collection {
  DescribedOperation* list = nullptr;
  DescribedOperation* create = nullptr;
  std::vector<DescribedOperation*> on_item;

  DescribedOperation* with_method(std::string_view method) const {
    const auto found = std::ranges::find(on_item, method, [](const auto* one) { return one->route.method; });
    return found == on_item.end() ? nullptr : *found;
  }
};

std::string last_parameter(const DescribedOperation& operation) {
  return operation.route.pattern().parameters().back();
}

/// The member that holds the item, as "droplet" in {"droplet": {...}, "links": {...}}. Empty if the body is
/// the item.
std::string envelope_of(const boost::json::value& body) {
  constexpr std::size_t most_members = 4;
  std::vector<std::string> objects;
  for (const auto& [name, value] : object_in(body)) {
    if (value.is_primitive() &&
        is_among(bare_name(name), {"id", "uuid", "sid", "name", "key", "slug", "number", "url"}))
      return "";
    if (value.is_object() && !is_among(bare_name(name), {"links", "meta", "metadata", "jsonapi"}))
      objects.emplace_back(name);
  }
  const bool is_of_kubernetes = !field_like(body, "metadata.name").is_null();
  return objects.size() == 1 && object_in(body).size() <= most_members && !is_of_kubernetes ? objects.front()
                                                                                            : "";
}

const boost::json::value& item_in(const DescribedOperation& operation) {
  const std::string at = envelope_of(operation.content.value);
  return at.empty() ? operation.content.value : member(operation.content.value, at);
}

/// As issue_number does, and payment_method does not.
bool names_kind_of_id(std::string_view parameter) {
  const std::string snake = snake_case(parameter);
  return is_among(snake.substr(snake.rfind('_') + 1),
                  {"id", "name", "number", "slug", "sha", "key", "sid", "uuid", "ip"});
}

/// The names that the field behind a parameter may have, the likeliest first: issue_number is `number`.
std::vector<std::string> names_for_id(const std::string& parameter, bool takes_text) {
  std::vector<std::string> names{parameter};
  const std::string snake = snake_case(parameter);
  for (auto at = snake.find('_'); names_kind_of_id(snake) && at != std::string::npos;
       at = snake.find('_', at + 1))
    names.push_back(snake.substr(at + 1));
  if (snake == "username") names.emplace_back("login");
  if (takes_text) names.emplace_back("name");
  names.insert(names.end(), {"id", "uuid", "sid", "name", "key", "slug"});
  return names;
}

/// In the spelling of the first item that has it.
std::string id_field_among(const std::vector<boost::json::value>& items, const DescribedOperation* on_item) {
  const std::string parameter = on_item ? last_parameter(*on_item) : "id";
  const bool takes_text =
      on_item && member(member(on_item->parameter("path", parameter), "schema"), "type") == "string" &&
      !bare_name(parameter).ends_with("id") &&
      std::ranges::any_of(items, [](const auto& item) { return member(item, "id").is_number(); });
  for (const std::string& name : names_for_id(parameter, takes_text)) {
    for (const auto& item : items) {
      for (const std::string_view owner : {"", "metadata"}) {
        for (const auto& [field, value] : object_in(owner.empty() ? item : member(item, owner))) {
          if (bare_name(field) == bare_name(name) && (value.is_string() || value.is_number()))
            return fmt::format("{}{}{}", owner, owner.empty() ? "" : ".", std::string_view(field));
        }
      }
    }
  }
  return "id";
}

std::string joined_path(std::string_view at, std::string_view field) {
  return fmt::format("{}{}{}", at, at.empty() ? "" : ".", field);
}

/// A sample has the name of a property as its text. That is no id that a client could use.
void replace_made_up_id(DescribedOperation& operation, const std::string& id, std::string placeholder) {
  const std::string path = joined_path(envelope_of(operation.content.value), id);
  if (text_in(field_like(operation.content.value, path)) != id.substr(id.rfind('.') + 1)) return;
  operation.content.id_field = path;
  operation.content.id_placeholder = std::move(placeholder);
}

void give_action(DescribedOperation& operation, std::string_view action, const std::string& id) {
  boost::json::object& resource = operation.route.resource = {{"action", action}};
  if (id != "id") resource["id"] = id;
  if (const std::string at = envelope_of(operation.content.value); !at.empty()) resource["at"] = at;
}

std::string collection_template(const std::vector<RoutePattern::Segment>& segments) {
  std::string path;
  for (const auto& [kind, text, frame] : segments)
    path +=
        "/" +
        (kind == RoutePattern::Kind::literal ? text : frame.before + "{{path." + text + "}}" + frame.after);
  return std::string(without_format(path));
}

class ResourceGuesser {
 public:
  ResourceGuesser(std::vector<DescribedOperation>& operations, Description& description)
      : description_(description) {
    for (DescribedOperation& operation : operations) {
      const std::string shape =
          (operation.hosts.empty() ? "" : operation.hosts.front()) + without_names(operation.route.path);
      const std::string& method = operation.route.method;
      if (!operation.content.is_json && !operation.content.type.empty() && method == "GET") continue;
      if (shape.ends_with("/{}") && !(method == "GET" && operation.content.value.is_array())) {
        collections_[shape.substr(0, shape.size() - 3)].on_item.push_back(&operation);
      } else if (method == "GET" && !collections_[shape].list && list_in(operation, true)) {
        collections_[shape].list = &operation;
      } else if (method == "POST" && operation.route.effect && !operation.content.value.is_array() &&
                 !collections_[shape].create) {
        collections_[shape].create = &operation;
      }
    }
  }

  void guess() {
    for (auto& [shape, collection] : collections_) {
      const Collection* home = collection.on_item.empty() ? home_of(collection) : nullptr;
      const std::string id = id_field_of(home ? *home : collection);
      const bool is_written = collection.create
                                  ? collection.list || home || !collection.on_item.empty()
                                  : std::ranges::any_of(collection.on_item, is_write,
                                                        [](const auto* one) { return one->route.method; });
      for (DescribedOperation* operation : collection.on_item) {
        if (!operation->route.is_taken_for_read)
          replace_made_up_id(*operation, id, "{{path." + last_parameter(*operation) + "}}");
        if (is_written) give_item_action(*operation, id, collection.create != nullptr);
      }
      if (is_written && collection.create) give_creation(*collection.create, id, home);
      if (is_written && collection.list) give_listing(*collection.list, id, collection.create != nullptr);
      if (is_written && collection.create)
        creators_.emplace(schema_of(*collection.create), collection.create);
    }
    for (auto& [shape, collection] : collections_) {
      DescribedOperation* read = collection.with_method("GET");
      if (read && read->route.resource.empty()) give_lookup(*read);
    }
  }

 private:
  const boost::json::value* schema_of(const DescribedOperation& operation) {
    return description_.resolve(operation.content.schema).value;
  }

  /// Another way to an item, as /releases/tags/{tag} is to what POST /releases creates: it has the same
  /// schema, the same first word, and one parameter more.
  void give_lookup(DescribedOperation& read) {
    if (!(*read.content.schema["$ref"]).is_string()) return;
    const RoutePattern own = read.route.pattern();
    auto parameters = own.parameters();
    parameters.pop_back();
    for (auto [entry, end] = creators_.equal_range(schema_of(read)); entry != end; ++entry) {
      const DescribedOperation& create = *entry->second;
      const RoutePattern other = create.route.pattern();
      if (create.hosts != read.hosts || other.parameters() != parameters || other.segments.empty() ||
          other.segments.front().text != own.segments.front().text)
        continue;
      const auto& id = member(create.route.resource, "id");
      give_action(read, "read", id.is_null() ? "id" : as_text(id));
      read.route.resource["collection"] = collection_template(other.segments);
      return;
    }
  }

  std::string id_field_of(const Collection& collection) {
    std::vector<boost::json::value> items;
    for (const auto* operation :
         {collection.with_method("GET"), collection.create, collection.with_method("PUT")}) {
      if (operation) items.push_back(item_in(*operation));
    }
    if (const auto* list = collection.list) {
      const auto* listed = find_field(list->content.value, joined_path(*list_in(*list, true), "0"));
      if (listed) items.push_back(*listed);
    }
    // Where no reply shows it, a client may still choose it.
    if (collection.create && !collection.on_item.empty() &&
        names_kind_of_id(last_parameter(*collection.on_item.front())))
      items.push_back(description_.sample_of(collection.create->request_schema));
    return id_field_among(items, collection.on_item.empty() ? nullptr : collection.on_item.front());
  }

  /// The collection under which its items are found, as /issues/comments is for /issues/{number}/comments: it
  /// has the same last word, the same schema, and no parameter that the other lacks.
  const Collection* home_of(const Collection& collection) {
    if (!collection.create || !(*collection.create->content.schema["$ref"]).is_string()) return nullptr;
    const RoutePattern own = collection.create->route.pattern();
    const auto known = own.parameters();
    for (const auto& [shape, other] : collections_) {
      const auto* read = own.segments.empty() || !shape.ends_with("/" + own.segments.back().text)
                             ? nullptr
                             : other.with_method("GET");
      if (!read || read->hosts != collection.create->hosts ||
          schema_of(*read) != schema_of(*collection.create))
        continue;
      auto needed = read->route.pattern().parameters();
      needed.pop_back();
      if (std::ranges::all_of(needed, [&](const auto& name) { return std::ranges::count(known, name) > 0; }))
        return &other;
    }
    return nullptr;
  }

  static void give_item_action(DescribedOperation& operation, const std::string& id, bool has_creator) {
    const std::string& method = operation.route.method;
    const bool may_create = method == "PUT" && (!has_creator || !(*operation.responses["201"]).is_null());
    if (method == "GET" || method == "HEAD") give_action(operation, "read", id);
    if (method == "DELETE") give_action(operation, "delete", id);
    if (method == "PUT" || operation.route.effect) give_action(operation, may_create ? "put" : "update", id);
  }

  void give_creation(DescribedOperation& operation, const std::string& id, const Collection* home) {
    give_action(operation, "create", id);
    replace_made_up_id(operation, id, "{{id}}");
    if ((*operation.responses["409"]).is_null() && !(*operation.responses["422"]).is_null() &&
        description_.properties_of(operation.request_schema).contains(id))
      operation.route.resource["conflict"] = 422;
    if (!home) return;
    auto segments = home->with_method("GET")->route.pattern().segments;
    segments.pop_back();
    operation.route.resource["collection"] = collection_template(segments);
  }

  static void give_listing(DescribedOperation& operation, const std::string& id, bool has_creator) {
    boost::json::object& resource = operation.route.resource = {{"action", "list"}, {"id", id}};
    const auto* item = find_field(operation.content.value, joined_path(*list_in(operation, true), "0"));
    boost::json::array filters;
    for (const SchemaPart parameter : operation.parameters) {
      const auto name = text_in(*parameter["name"]);
      const auto& field = item ? field_like(*item, name) : *parameter[""];
      if (has_creator && *parameter["in"] == "query" && paging_role_of(name) == PagingRole::none &&
          field.is_primitive() && !field.is_null() &&
          std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }))
        filters.emplace_back(name);
    }
    if (!filters.empty()) resource["filters"] = filters;
  }

  Description& description_;
  std::map<std::string, Collection> collections_;
  std::multimap<const boost::json::value*, const DescribedOperation*>
      creators_;  ///< by the schema of their replies
};

}  // namespace

void guess_resources(std::vector<DescribedOperation>& operations, Description& description) {
  ResourceGuesser(operations, description).guess();
  for (DescribedOperation& operation : operations) {
    DraftRoute& route = operation.route;
    // Each effect needs an id of its own, by which it is undone.
    if (route.effect && route.resource.empty()) replace_made_up_id(operation, "id", "{{id}}");
    const bool is_listing = member(route.resource, "action") == "list";
    const bool may_list =
        is_listing || (route.resource.empty() && (route.method == "GET" || route.is_taken_for_read));
    const auto at = may_list ? list_in(operation, is_listing) : std::nullopt;
    if (!at) continue;
    route.resource["action"] = "list";
    if (!at->empty()) route.resource["at"] = *at;
    guess_pages(operation, description);
  }
}

}  // namespace brownout
