#pragma once

#include <string>
#include <vector>

#include "mocks/apis/api.hpp"
#include "mocks/routing/parsed_request.hpp"

// A request that carries items, and a 200 that says which of them failed.
namespace brownout {

struct BatchItem {
  std::string name;            ///< by which it is known in whichever request it comes
  bool is_idempotent = false;  ///< the server keeps one of its name
  bool fails = false;          ///< by a fault, so it is to be sent again
  bool is_refused = false;     ///< for good, because of what the server holds
};

/// Of a request to a route with `batch`. Empty if it holds none, or more than the limit.
std::vector<BatchItem> items_in(const ParsedRequest& parsed);

/// If the real service takes no such batch.
std::optional<Api::Refusal> batch_refusal(const ParsedRequest& parsed);

/// `items` are those of the request. Notes which of them are refused.
Reply answer_batch(const ApiRequest& request, std::vector<BatchItem>& items);

/// The id of the effect of the item at this place.
std::string id_of_item(const std::string& request_id, std::size_t place);

// For each shape of a batch.
std::string name_by_content(const boost::json::value& item);
std::vector<BatchItem> elasticsearch_items(const ParsedRequest& parsed);
Reply elasticsearch_reply(const ApiRequest& request, std::vector<BatchItem>& items);
std::vector<BatchItem> sqs_items(const ParsedRequest& parsed);
std::optional<Api::Refusal> sqs_refusal(const ParsedRequest& parsed);
Reply sqs_reply(const ApiRequest& request, const std::vector<BatchItem>& items);

}  // namespace brownout
