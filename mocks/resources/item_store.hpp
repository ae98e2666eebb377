#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include <boost/json/value.hpp>

#include "mocks/resources/item_path.hpp"

namespace brownout {

struct StoredItem {
  ItemPath path;
  boost::json::value
      fields;  ///< what clients have sent, and its ids. The rest comes from each route's example
  boost::json::value example;  ///< of an item from before the run: how its list shows it
  bool exists = true;
  std::uint64_t last_payload = 0;  ///< of the latest update, which had this effect
  int last_effect = 0;
};

/// The items that one upstream knows to be there or not to be there. Of any other it knows nothing.
class ItemStore {
 public:
  /// By its id or one of its names. Null if nothing is known.
  StoredItem* find(const ItemPath& path);
  /// In their order, with those that were deleted, since a cursor may name one.
  std::span<StoredItem* const> in(const std::string& collection);

  /// `also_in`: a further collection that lists it.
  StoredItem& add(StoredItem item, const std::string& also_in = "");
  /// Once for each collection: those of the examples that are not known better come first in it.
  bool needs_examples(const std::string& collection) { return with_examples_.insert(collection).second; }
  void add_examples(const std::string& collection, std::vector<StoredItem> examples);
  /// If the id changes, the old path then leads to nothing.
  void replace(StoredItem& item, StoredItem changed);

  /// A client has been shown an item there, on the assumption that it is from before the run.
  void assume(const ItemPath& path) { assumed_.insert(path.whole()); }
  bool is_assumed(const ItemPath& path) const { return assumed_.contains(path.whole()); }
  /// Unless something is known or assumed.
  void note_absent(const ItemPath& path);

 private:
  void index(StoredItem& item);

  std::deque<StoredItem> items_;
  std::unordered_map<std::string, StoredItem*> by_path_;
  std::unordered_map<std::string, std::vector<StoredItem*>> by_collection_;
  std::unordered_set<std::string> with_examples_;
  std::unordered_set<std::string> assumed_;
};

/// The paths by which an item with these fields may be asked for: with its id first, if it has one.
std::vector<ItemPath> paths_of(const ItemPath& path, const boost::json::value& fields);

}  // namespace brownout
