#include "mocks/routing/batch.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/base/json_path.hpp"
#include "core/base/text.hpp"
#include "mocks/apis/aws/aws.hpp"
#include "mocks/limits.hpp"

namespace brownout {
namespace {

using boost::json::array;
using boost::json::object;
using boost::json::value;

std::string name_by_content(const value& item) { return token(digest(as_json(item))); }

/// A line with an action, and then one with its document unless it deletes.
std::vector<BatchItem> bulk_items(std::string_view body) {
  std::vector<BatchItem> items;
  const auto lines = split(body, '\n');
  for (std::size_t i = 0; i < lines.size() && items.size() <= limits::batch_items; ++i) {
    const value line = parse_json(lines[i]).value_or(nullptr);
    if (object_in(line).size() != 1) return {};
    const auto& [action, about] = *line.get_object().begin();
    if (action != "delete" && ++i == lines.size()) return {};
    BatchItem item{.action = action,
                   .index = std::string(text_in(member(about, "_index"))),
                   .is_idempotent = !member(about, "_id").is_null()};
    if (item.is_idempotent) item.label = as_text(member(about, "_id"));
    const auto content =
        action == "delete" ? "" : name_by_content(parse_json(lines[i]).value_or(value(lines[i])));
    item.name = fmt::format("{} {}/{} {}", item.action, item.index, item.label, content);
    items.push_back(std::move(item));
  }
  return items;
}

/// An entry's Id only numbers it within one request.
BatchItem sqs_item(const value& entry) {
  const value& own_name = member(entry, "MessageDeduplicationId");
  object content = object_in(entry);
  content.erase("Id");
  return {own_name.is_null() ? name_by_content(content) : as_text(own_name), as_text(member(entry, "Id")),
          md5_of(text_in(member(entry, "MessageBody"))), "", !own_name.is_null()};
}

BatchItem plain_item(const value& entry, const RouteSpec& route) {
  const value* own_name = route.batch->name.empty() ? nullptr : find_field(entry, route.batch->name);
  const std::string label = own_name ? as_text(*own_name) : "";
  return {.name = own_name ? label : name_by_content(entry),
          .label = label,
          .is_idempotent = own_name && route.idempotency == Idempotency::ref};
}

object bulk_reply(const std::vector<BatchItem>& items, const std::string& request_id) {
  array results;
  for (const auto& item : items) {
    object result{{"_index", item.index},
                  {"_id", item.is_idempotent ? item.label : id_of_item(request_id, results.size())}};
    if (item.fails) {
      result.insert(
          {{"status", 429},
           {"error", object{{"type", "es_rejected_execution_exception"}, {"reason", "The queue is full"}}}});
    } else {
      const bool creates = item.action == "index" || item.action == "create";
      result.insert({{"status", creates ? 201 : 200},
                     {"result", creates ? "created" : item.action + "d"},
                     {"_version", 1}});
    }
    results.push_back(object{{item.action, result}});
  }
  return {{"took", 1}, {"errors", std::ranges::any_of(items, &BatchItem::fails)}, {"items", results}};
}

object sqs_reply(const std::vector<BatchItem>& items, const std::string& request_id) {
  array successful;
  array failed;
  for (const auto& item : items) {
    const auto id = id_of_item(request_id, successful.size() + failed.size());
    item.fails ? failed.push_back(object{{"Id", item.label},
                                         {"SenderFault", false},
                                         {"Code", "InternalError"},
                                         {"Message", "Send it again"}})
               : successful.push_back(
                     object{{"Id", item.label}, {"MessageId", id}, {"MD5OfMessageBody", item.action}});
  }
  return {{"Successful", successful}, {"Failed", failed}};
}

object plain_batch_reply(const std::vector<BatchItem>& items, const std::string& request_id) {
  array results;
  array failed;
  for (const auto& item : items) {
    if (item.fails) failed.push_back(results.size());
    object result = item.fails ? object{{"ok", false}, {"error", "Send it again"}}
                               : object{{"ok", true}, {"id", id_of_item(request_id, results.size())}};
    if (!item.label.empty()) result["name"] = item.label;
    results.push_back(std::move(result));
  }
  return {{"failed", failed}, {"results", results}};
}

}  // namespace

std::vector<BatchItem> items_in(const ParsedRequest& parsed) {
  const BatchSpec& batch = parsed.route()->batch.value();
  std::vector<BatchItem> items;
  if (batch.shape == BatchSpec::Shape::elasticsearch) {
    items = bulk_items(parsed.body());
  } else if (const value* root = parsed.json()) {
    const bool is_sqs = batch.shape == BatchSpec::Shape::sqs;
    const value* list = is_sqs                ? find_field(*root, "Entries")
                        : batch.items.empty() ? root
                                              : find_field(*root, batch.items);
    for (const auto& entry : array_in(list ? *list : member(*root, "")))
      items.push_back(is_sqs ? sqs_item(entry) : plain_item(entry, *parsed.route()));
  }
  if (items.size() > limits::batch_items) items.clear();
  for (auto& item : items) {
    if (item.name.size() > 200) item.name = clip(item.name, 180) + token(digest(item.name));
  }
  return items;
}

std::string id_of_item(const std::string& request_id, std::size_t place) {
  return fmt::format("{}-{}", request_id, place + 1);
}

Reply batch_reply(BatchSpec::Shape shape, const std::vector<BatchItem>& items,
                  const std::string& request_id) {
  if (shape == BatchSpec::Shape::plain) return json_reply(200, as_json(plain_batch_reply(items, request_id)));
  if (shape == BatchSpec::Shape::sqs)
    return {200, {{"Content-Type", "application/x-amz-json-1.0"}}, as_json(sqs_reply(items, request_id))};
  Reply reply = json_reply(200, as_json(bulk_reply(items, request_id)));
  // Its own clients refuse a server that does not say so.
  reply.headers.emplace_back("X-Elastic-Product", "Elasticsearch");
  return reply;
}

}  // namespace brownout
