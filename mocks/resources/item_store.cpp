#include "mocks/resources/item_store.hpp"

#include "mocks/limits.hpp"
#include "mocks/resources/item_fields.hpp"

namespace brownout {

std::vector<ItemPath> paths_of(const ItemPath& path, const boost::json::value& fields) {
  std::vector<std::string> names;
  add_once(names, path.id);
  // "refs/heads/main" is asked for as "heads/main", and Google's "projects/p/topics/t" as "t".
  add_once(names, path.id.substr(path.id.find('/') + 1));
  add_once(names, path.id.substr(path.id.rfind('/') + 1));
  for (const auto* field :
       {"id", "uuid", "name", "slug", "key", "metadata.name", "tag_name", "username", "login"}) {
    const auto& name = field_like(fields, field);
    if (name.is_number() || text_in(name).size() - 1 < limits::recorded_field_bytes)
      add_once(names, as_text(name));
  }
  std::vector<ItemPath> paths;
  paths.reserve(names.size());
  for (auto& name : names) paths.push_back({path.collection, std::move(name)});
  return paths;
}

StoredItem* ItemStore::find(const ItemPath& path) {
  const auto found = by_path_.find(path.whole());
  return found == by_path_.end() ? nullptr : found->second;
}

std::span<StoredItem* const> ItemStore::in(const std::string& collection) {
  return by_collection_[collection];
}

void ItemStore::index(StoredItem& item) {
  by_path_[item.path.whole()] = &item;
  for (const ItemPath& path : paths_of(item.path, item.fields)) {
    StoredItem*& known = by_path_[path.whole()];
    if (!known || !known->exists) known = &item;
  }
}

StoredItem& ItemStore::add(StoredItem item, const std::string& also_in) {
  StoredItem& added = items_.emplace_back(std::move(item));
  index(added);
  by_collection_[added.path.collection].push_back(&added);
  if (!also_in.empty() && also_in != added.path.collection) by_collection_[also_in].push_back(&added);
  return added;
}

void ItemStore::add_examples(const std::string& collection, std::vector<StoredItem> examples) {
  auto& listed = by_collection_[collection];
  // An item that is listed here may have its home in another collection.
  std::unordered_set<std::string_view> ids;
  for (const StoredItem* item : listed) ids.insert(item->path.id);
  std::vector<StoredItem*> first;
  for (StoredItem& example : examples) {
    if (find(example.path) || ids.contains(example.path.id)) continue;
    first.push_back(&items_.emplace_back(std::move(example)));
    by_path_[first.back()->path.whole()] = first.back();
  }
  listed.insert(listed.begin(), first.begin(), first.end());
}

void ItemStore::replace(StoredItem& item, StoredItem changed) {
  if (item.path.id != changed.path.id)
    by_path_[item.path.whole()] = &items_.emplace_back(StoredItem{.path = item.path, .exists = false});
  item = std::move(changed);
  index(item);
}

void ItemStore::note_absent(const ItemPath& path) {
  if (!find(path) && !is_assumed(path))
    by_path_[path.whole()] = &items_.emplace_back(StoredItem{.path = path, .exists = false});
}

}  // namespace brownout
