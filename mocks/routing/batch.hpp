#pragma once

#include <string>
#include <vector>

#include "mocks/routing/parsed_request.hpp"

// A request that carries items, and a 200 that says which of them failed.
namespace brownout {

struct BatchItem {
  std::string name;    ///< by which it is known in whichever request it comes
  std::string label;   ///< what the reply calls it
  std::string action;  ///< Elasticsearch: index, create, update or delete. SQS: the digest of its body
  std::string index;
  bool is_idempotent = false;  ///< the server keeps one of its name
  bool fails = false;
};

/// Of a request to a route with `batch`. Empty if it holds none, or more than the limit.
std::vector<BatchItem> items_in(const ParsedRequest& parsed);

/// The id of the effect of the item at this place.
std::string id_of_item(const std::string& request_id, std::size_t place);

Reply batch_reply(BatchSpec::Shape shape, const std::vector<BatchItem>& items, const std::string& request_id);

}  // namespace brownout
