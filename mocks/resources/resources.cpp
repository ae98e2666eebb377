#include "mocks/resources/resources.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "mocks/resources/item_fields.hpp"
#include "mocks/resources/paging.hpp"

namespace brownout {
namespace {

using Action = ResourceSpec::Action;
using Json = boost::json::value;

std::string id_at(const Json& item, std::string_view field) {
  const Json& id = field_like(item, field);
  return id.is_string() || id.is_number() ? as_text(id) : "";
}

/// With the id that the client has chosen, or with none.
ItemPath path_to_create(const ParsedRequest& parsed, const Json& sent) {
  const ResourceSpec& spec = *parsed.route()->resource;
  return {spec.collection.empty() ? collection_named_by(parsed) : parsed.name_from(spec.collection),
          id_at(sent, spec.id)};
}

/// One request, with the route's reply as the example of what it shows.
class ResourceRequest {
 public:
  ResourceRequest(const ApiRequest& request, ItemStore& store, Reply& reply)
      : request_(request),
        parsed_(request.parsed),
        spec_(*parsed_.route()->resource),
        store_(store),
        reply_(reply),
        origin_(
            fmt::format("{}://{}", request.is_encrypted ? "https" : "http", *parsed_.field("header.Host"))),
        body_(parse_json(reply.content()).value_or(nullptr)) {
    if (const Json* example = find_field(body_, spec_.at)) example_ = *example;
  }

  void list() {
    if (!example_.is_array()) return;
    const std::string collection = collection_named_by(parsed_);
    ItemStore only_examples;
    ItemStore& store = spec_.id.empty() ? only_examples : store_;
    if (store.needs_examples(collection)) store.add_examples(collection, examples_in(collection));
    Page page(spec_, parsed_);
    std::vector<const StoredItem*> matching;
    std::optional<std::size_t> before_cursor;
    for (const StoredItem* item : store.in(collection)) {
      if (item->exists && passes_filters(*item)) matching.push_back(item);
      if (item->path.id == page.after()) before_cursor = matching.size();
    }
    page.choose(matching.size(), before_cursor.value_or(matching.size()));
    boost::json::array items;
    for (std::size_t place = page.begin(); place < page.end(); ++place)
      items.push_back(listed(*matching[place]));
    page.describe(body_, reply_.headers, origin_, items.empty() ? "" : matching[page.end() - 1]->path.id);
    answer_with(std::move(items));
  }

  void read() {
    const ItemPath path = item_named_by(parsed_);
    const StoredItem* item = store_.find(path);
    if (is_missing(item)) return refuse(404, "There is no such item");
    item ? answer_with(shown(example_, *item)) : store_.assume(path);
  }

  Resources::Write create(std::uint64_t& serial) {
    const Json sent = fields_sent_in(parsed_, spec_.at);
    StoredItem item{path_to_create(parsed_, sent), sent};
    if (const StoredItem* known = item.path.id.empty() ? nullptr : store_.find(item.path);
        known && known->exists) {
      refuse(spec_.conflict, "An item of that name already exists");
      return {};
    }
    give_ids(item, serial);
    // A reply that fails uses up no id, so that a run with faults gives the same ones as a run without.
    if (request_.commits) ++serial;
    answer_with(shown(example_, item));
    if (reply_.status == 201 && find_header(reply_.headers, "Location"))
      set_header(reply_.headers, "Location", url_of(origin_, item.path));
    Resources::Write write{.new_id = item.path.id};
    for (const ItemPath& path : paths_of(item.path, item.fields)) write.paths.push_back(path.whole());
    write.apply = [&store = store_, item, also_in = collection_named_by(parsed_)](int) {
      store.add(item, also_in);
    };
    return write;
  }

  Resources::Write update(std::uint64_t payload) {
    const ItemPath path = item_named_by(parsed_);
    const StoredItem* known = store_.find(path);
    if (is_missing(known) && spec_.action == Action::update) {
      refuse(404, "There is no such item");
      return {};
    }
    const Json sent = fields_sent_in(parsed_, spec_.at);
    StoredItem item = known && known->exists ? *known : StoredItem{path, boost::json::object()};
    // Setting fields twice does no harm. A request with anything else in it may be an order to do something.
    const bool sets_fields =
        parsed_.method() != "POST" ? !object_in(sent).empty() : has_all_fields(example_, sent);
    const int repeats = sets_fields && item.last_payload == payload ? item.last_effect : 0;
    merge(item.fields, sent);
    item.last_payload = payload;
    if (spec_.action == Action::update && spec_.id != "id") rename(item, sent);
    answer_with(shown(example_, item));
    return {.apply = [&store = store_, path, item](int effect) { keep(store, path, item, effect); },
            .repeats = repeats};
  }

  Resources::Write remove() {
    const ItemPath path = item_named_by(parsed_);
    const StoredItem* known = store_.find(path);
    if (is_missing(known)) {
      refuse(404, "There is no such item");
      return {};
    }
    if (!field_like(example_, spec_.id).is_null()) answer_with(shown(example_, {known ? known->path : path}));
    return {.apply = [&store = store_, path](int) {
      StoredItem* item = store.find(path);
      (item ? *item : store.add({path})).exists = false;
    }};
  }

 private:
  bool is_missing(const StoredItem* known) const { return !(known ? known->exists : spec_.exists); }

  static void merge(Json& fields, const Json& sent) {
    for (const auto& [name, value] : object_in(sent)) {
      Json& field = fields.as_object()[name];
      field.is_object() && value.is_object() ? merge(field, value) : void(field = value);
    }
  }

  static void keep(ItemStore& store, const ItemPath& path, StoredItem changed, int effect) {
    changed.last_effect = effect;
    StoredItem* known = store.find(path);
    if (!known || !known->exists) known = &store.add({path});
    store.replace(*known, std::move(changed));
  }

  void rename(StoredItem& item, const Json& sent) const {
    for (const std::string& field : {spec_.id, "new_" + spec_.id}) {
      if (const std::string name = id_at(sent, field); !name.empty()) item.path.id = name;
    }
    set_id(item.fields, spec_.id, item.path.id);
  }

  /// Ids of the example's form, which no item has or has had.
  void give_ids(StoredItem& item, std::uint64_t& serial) const {
    // The store does not know the further ids of listed examples, which tend to lie close together.
    constexpr std::uint64_t past_examples = 1000;
    const auto fresh = [&](const Json& example, std::uint64_t ahead = 0) {
      return example == request_.id.c_str() ? example : id_like(example, serial + ahead);
    };
    const Json& example_id = field_like(example_, spec_.id);
    for (bool is_taken = item.path.id.empty(); is_taken; serial += is_taken ? 1 : 0) {
      item.path.id = as_text(fresh(example_id.is_string() || example_id.is_int64() ? example_id : Json(1)));
      is_taken = item.path.id != request_.id && (store_.find(item.path) || store_.is_assumed(item.path));
    }
    // What is added by its `issue_id` is shown with that as its `id`.
    if (example_id.is_null() && spec_.id.ends_with("_id"))
      item.fields.as_object().emplace("id", item.path.id);
    for (const auto* name : {"id", "uuid", "node_id", "number"}) {
      const Json& example = member(example_, name);
      if (name != spec_.id && (example.is_string() || example.is_int64()))
        item.fields.as_object().emplace(name, fresh(example, past_examples));
    }
  }

  std::vector<StoredItem> examples_in(const std::string& collection) const {
    std::vector<StoredItem> items;
    for (const Json& example : example_.get_array()) {
      const std::string id = id_at(example, spec_.id);
      StoredItem item{{collection, id.empty() ? fmt::format("item{}", items.size() + 1) : id},
                      object_in(example),
                      example};
      // A client that polls one must come to the state that the example of reading it has.
      for (const auto* name : {"status", "state"}) item.fields.get_object().erase(name);
      items.push_back(std::move(item));
    }
    return items;
  }

  bool passes_filters(const StoredItem& item) const {
    return std::ranges::all_of(spec_.filters, [&](const std::string& name) {
      const std::string wanted = lower(*parsed_.field("query." + name));
      if (is_among(wanted, {"", "*", "all", "any"})) return true;
      const std::string value = lower(as_text(field_like(listed(item), name)));
      return wanted == value || std::ranges::count(split(wanted, ','), value) > 0;
    });
  }

  Json shown(Json example, const StoredItem& item) const {
    relink(example, origin_, item.path);
    // A made-up field has its own name as its text. The path may know better, as for a namespace.
    for (const std::string& name : parsed_.route()->pattern.parameters()) {
      for (const std::string& field : {name, "metadata." + name}) {
        if (text_in(field_like(example, field)) == name)
          set_id(example, field, *parsed_.field("path." + name));
      }
    }
    overlay(example, item.fields);
    set_id(example, spec_.id, item.path.id);
    return example;
  }

  Json listed(const StoredItem& item) const {
    if (item.example.is_object() && item.last_payload != 0) return shown(item.example, item);
    if (!item.example.is_null()) return item.example;
    Json example = array_in(example_).empty() ? Json(boost::json::object()) : example_.get_array().front();
    if (!example.is_object()) return Json(item.path.id);
    if (!spec_.id.empty() && field_like(example, spec_.id).is_null()) set_field(example, spec_.id, "");
    return shown(std::move(example), item);
  }

  void answer_with(Json value) {
    Json* place = find_field(body_, spec_.at);
    if (!place || !place->is_structured()) return;
    *place = std::move(value);
    reply_.file.reset();
    reply_.body = as_json(body_);
  }

  void refuse(int status, std::string_view message) {
    reply_ = usual_error(dialect_of(parsed_), status, message, parsed_);
  }

  const ApiRequest& request_;
  const ParsedRequest& parsed_;
  const ResourceSpec& spec_;
  ItemStore& store_;
  Reply& reply_;
  std::string origin_;
  Json body_;
  Json example_;
};

}  // namespace

void Resources::note_attempt(const ParsedRequest& parsed) {
  const RouteSpec* route = parsed.route();
  if (!route || !route->resource || recorder_.run().cut_short) return;
  ItemStore& store = stores_[route->upstream];
  if (route->resource->action == Action::put) store.note_absent(item_named_by(parsed));
  if (route->resource->action != Action::create) return;
  const Json sent = fields_sent_in(parsed, route->resource->at);
  for (const ItemPath& path : paths_of(path_to_create(parsed, sent), sent)) store.note_absent(path);
}

Resources::Write Resources::serve(const ApiRequest& request, const Exchange& exchange, Reply& reply) {
  // Once the history is cut short, nothing more is remembered.
  if (exchange.id == 0) return {};
  const RouteSpec& route = *request.parsed.route();
  ResourceRequest asked(request, stores_[route.upstream], reply);
  recorder_.spend(sizeof(StoredItem) + request.parsed.body().size());
  switch (route.resource->action) {
    case Action::list:
      asked.list();
      break;
    case Action::read:
      asked.read();
      break;
    case Action::create:
      return asked.create(serials_[&route]);
    case Action::update:
    case Action::put:
      return asked.update(exchange.payload_digest);
    case Action::remove:
      return asked.remove();
  }
  return {};
}

}  // namespace brownout
