#pragma once

#include <string>
#include <string_view>

#include "mocks/routing/parsed_request.hpp"

namespace brownout {

/// Where an item of a resource is, decoded: "/repos/ann/shop/labels" and "bug".
struct ItemPath {
  std::string collection;
  std::string id;

  std::string whole() const { return collection + "/" + id; }
};

/// By the last parameter of its route.
ItemPath item_named_by(const ParsedRequest& parsed);
/// Of a request that lists or creates.
std::string collection_named_by(const ParsedRequest& parsed);

/// Less an ending such as ".json".
std::string_view without_format(std::string_view path);

}  // namespace brownout
