#include <algorithm>
#include <set>

#include "core/base/json_path.hpp"
#include "core/secrets/names.hpp"
#include "mocks/apis/aws/aws.hpp"
#include "mocks/batches/batch.hpp"

namespace brownout {
namespace {

const boost::json::array& sqs_entries(const ParsedRequest& parsed) {
  static const boost::json::value none;
  return array_in(member(parsed.json() ? *parsed.json() : none, "Entries"));
}

std::size_t size_of_message(const boost::json::value& entry) {
  std::size_t size = text_in(member(entry, "MessageBody")).size();
  for (const auto& [name, attribute] : object_in(member(entry, "MessageAttributes"))) {
    size += name.size() + text_in(member(attribute, "DataType")).size() +
            text_in(member(attribute, "StringValue")).size() +
            text_in(member(attribute, "BinaryValue")).size() / 4 * 3;
  }
  return size;
}

/// Its clients go by the code of the older protocol, which is in a header.
Api::Refusal sqs_error(const std::string& code, const std::string& message) {
  return {{400,
           {{"Content-Type", "application/x-amz-json-1.0"},
            {"x-amzn-query-error", "AWS.SimpleQueueService." + code + ";Sender"}},
           as_json(boost::json::object{{"__type", "com.amazonaws.sqs#" + code}, {"message", message}})},
          message};
}

}  // namespace

std::vector<BatchItem> sqs_items(const ParsedRequest& parsed) {
  std::vector<BatchItem> items;
  for (const auto& entry : sqs_entries(parsed)) {
    const auto& own_name = member(entry, "MessageDeduplicationId");
    boost::json::object content = object_in(entry);
    // It only numbers the entry within one request.
    content.erase("Id");
    items.push_back({own_name.is_null() ? name_by_content(content) : as_text(own_name), !own_name.is_null()});
  }
  return items;
}

std::optional<Api::Refusal> sqs_refusal(const ParsedRequest& parsed) {
  constexpr std::size_t most_entries = 10;
  constexpr std::size_t longest_id = 80;
  constexpr std::size_t most_bytes = 1 << 20;
  const auto& entries = sqs_entries(parsed);
  if (entries.empty()) return sqs_error("EmptyBatchRequest", "the batch has no Entries in JSON");
  if (entries.size() > most_entries)
    return sqs_error("TooManyEntriesInBatchRequest", "a batch has at most 10 entries");
  std::set<std::string> ids;
  std::size_t bytes = 0;
  for (const auto& entry : entries) {
    const std::string id = member(entry, "Id").is_null() ? "" : as_text(member(entry, "Id"));
    if (id.empty() || id.size() > longest_id || !std::ranges::all_of(id, is_name_character))
      return sqs_error("InvalidBatchEntryId", "an Id has 1 to 80 letters, digits, hyphens or underscores");
    if (!ids.insert(id).second) return sqs_error("BatchEntryIdsNotDistinct", "two entries have the same Id");
    bytes += size_of_message(entry);
  }
  if (bytes > most_bytes)
    return sqs_error("BatchRequestTooLong", "the messages of a batch have at most 1 MiB");
  return std::nullopt;
}

Reply sqs_reply(const ApiRequest& request, const std::vector<BatchItem>& items) {
  using boost::json::object;
  boost::json::array successful;
  boost::json::array failed;
  for (std::size_t place = 0; const auto& entry : sqs_entries(request.parsed)) {
    const std::string id = as_text(member(entry, "Id"));
    if (items.at(place).fails) {
      failed.push_back(object{
          {"Id", id}, {"SenderFault", false}, {"Code", "InternalError"}, {"Message", "Send it again"}});
    } else {
      successful.push_back(object{{"Id", id},
                                  {"MessageId", id_of_item(request.id, place)},
                                  {"MD5OfMessageBody", md5_of(text_in(member(entry, "MessageBody")))}});
    }
    ++place;
  }
  return {200,
          {{"Content-Type", "application/x-amz-json-1.0"}},
          as_json(object{{"Successful", successful}, {"Failed", failed}})};
}

}  // namespace brownout
