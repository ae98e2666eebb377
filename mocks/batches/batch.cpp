#include "mocks/batches/batch.hpp"

#include <fmt/format.h>

#include "core/base/json_path.hpp"
#include "core/base/text.hpp"
#include "mocks/limits.hpp"

namespace brownout {
namespace {

const boost::json::array& plain_entries(const ParsedRequest& parsed) {
  static const boost::json::value none;
  const auto* list = parsed.json() ? find_field(*parsed.json(), parsed.route()->batch->items) : nullptr;
  return array_in(list ? *list : none);
}

const boost::json::value* own_name_of(const boost::json::value& entry, const RouteSpec& route) {
  return route.batch->name.empty() ? nullptr : find_field(entry, route.batch->name);
}

std::vector<BatchItem> plain_items(const ParsedRequest& parsed) {
  std::vector<BatchItem> items;
  for (const auto& entry : plain_entries(parsed)) {
    const auto* own_name = own_name_of(entry, *parsed.route());
    items.push_back({own_name ? as_text(*own_name) : name_by_content(entry),
                     own_name && parsed.route()->idempotency == Idempotency::ref});
  }
  return items;
}

Reply plain_batch_reply(const ApiRequest& request, const std::vector<BatchItem>& items) {
  using boost::json::object;
  boost::json::array results;
  boost::json::array failed;
  for (const auto& entry : plain_entries(request.parsed)) {
    const bool fails = items.at(results.size()).fails;
    if (fails) failed.push_back(results.size());
    object result = fails ? object{{"ok", false}, {"error", "Send it again"}}
                          : object{{"ok", true}, {"id", id_of_item(request.id, results.size())}};
    if (const auto* name = own_name_of(entry, *request.parsed.route())) result["name"] = as_text(*name);
    results.push_back(std::move(result));
  }
  return json_reply(200, as_json(object{{"failed", failed}, {"results", results}}));
}

}  // namespace

std::string name_by_content(const boost::json::value& item) { return token(digest(as_json(item))); }

std::vector<BatchItem> items_in(const ParsedRequest& parsed) {
  const auto shape = parsed.route()->batch.value().shape;
  auto items = shape == BatchSpec::Shape::elasticsearch ? elasticsearch_items(parsed)
               : shape == BatchSpec::Shape::sqs         ? sqs_items(parsed)
                                                        : plain_items(parsed);
  if (items.size() > limits::batch_items) items.clear();
  for (auto& item : items) {
    if (item.name.size() > 200) item.name = clip(item.name, 180) + token(digest(item.name));
  }
  return items;
}

std::optional<Api::Refusal> batch_refusal(const ParsedRequest& parsed) {
  return parsed.route()->batch->shape == BatchSpec::Shape::sqs ? sqs_refusal(parsed) : std::nullopt;
}

Reply answer_batch(const ApiRequest& request, std::vector<BatchItem>& items) {
  const auto shape = request.parsed.route()->batch->shape;
  if (shape == BatchSpec::Shape::elasticsearch) return elasticsearch_reply(request, items);
  return shape == BatchSpec::Shape::sqs ? sqs_reply(request, items) : plain_batch_reply(request, items);
}

std::string id_of_item(const std::string& request_id, std::size_t place) {
  return fmt::format("{}-{}", request_id, place + 1);
}

}  // namespace brownout
