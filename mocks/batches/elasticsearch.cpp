#include <algorithm>

#include <fmt/format.h>

#include "core/base/json_path.hpp"
#include "mocks/batches/batch.hpp"
#include "mocks/limits.hpp"

namespace brownout {
namespace {

struct BulkAction {
  std::string verb;  ///< index, create, update or delete
  std::string index;
  std::string id;  ///< empty if the server is to make one
  boost::json::value options;
  boost::json::value document;

  std::optional<std::int64_t> option(std::string_view name) const {
    const auto number = parse_json(as_text(member(options, name))).value_or(nullptr);
    return number.is_int64() ? std::optional(number.get_int64()) : std::nullopt;
  }
  /// A script runs again on what it has made, unless a condition stops that.
  bool is_idempotent() const {
    return !id.empty() && (verb != "update" || member(document, "script").is_null() || option("if_seq_no"));
  }
};

/// A line with an action, and then one with its document unless it deletes.
std::vector<BulkAction> bulk_actions(const ParsedRequest& parsed) {
  const auto& segments = parsed.segments();
  const std::string index_in_path = segments.size() == 2 && segments[1] == "_bulk" ? segments[0] : "";
  std::vector<BulkAction> actions;
  const auto lines = split(parsed.body(), '\n');
  for (std::size_t i = 0; i < lines.size() && actions.size() <= limits::batch_items; ++i) {
    const auto line = parse_json(lines[i]).value_or(nullptr);
    if (object_in(line).size() != 1) return {};
    const auto& [verb, options] = *line.get_object().begin();
    if (verb != "delete" && ++i == lines.size()) return {};
    const auto index = text_in(member(options, "_index"));
    actions.push_back(
        {verb, index.empty() ? index_in_path : std::string(index),
         member(options, "_id").is_null() ? "" : as_text(member(options, "_id")), options,
         verb == "delete" ? nullptr : parse_json(lines[i]).value_or(boost::json::value(lines[i]))});
  }
  return actions;
}

boost::json::object bulk_error(int status, std::string_view type, std::string_view reason) {
  return {{"status", status}, {"error", boost::json::object{{"type", type}, {"reason", reason}}}};
}

/// `known` is null for a document that the run has not written. That one is as the action expects it.
std::optional<boost::json::object> conflict_of(const BulkAction& action, const IndexedDocument* known) {
  constexpr std::string_view conflict = "version_conflict_engine_exception";
  if (!known) return std::nullopt;
  if (known->exists && (action.verb == "create" || member(action.options, "op_type") == "create"))
    return bulk_error(409, conflict,
                      fmt::format("[{}]: version conflict, document already exists", action.id));
  const auto sequence = action.option("if_seq_no");
  const auto version = action.option("version");
  const bool takes_equal = member(action.options, "version_type") == "external_gte";
  if ((sequence && sequence != known->sequence) ||
      (version && *version < known->version + (takes_equal ? 0 : 1)))
    return bulk_error(409, conflict,
                      fmt::format("[{}]: version conflict, the document has changed", action.id));
  const bool upserts =
      !member(action.document, "upsert").is_null() || member(action.document, "doc_as_upsert") == true;
  if (action.verb == "update" && !known->exists && !upserts)
    return bulk_error(404, "document_missing_exception", fmt::format("[{}]: document missing", action.id));
  return std::nullopt;
}

boost::json::object carry_out(const BulkAction& action, std::optional<IndexedDocument>& document) {
  constexpr std::int64_t highest = std::int64_t{1} << 62;
  const bool deletes = action.verb == "delete";
  const bool existed =
      document ? document->exists : deletes || action.verb == "update" || action.option("if_seq_no");
  const IndexedDocument before =
      document.value_or(IndexedDocument{.sequence = action.option("if_seq_no").value_or(-1)});
  document = {!deletes, std::min(action.option("version").value_or(before.version + 1), highest),
              std::min(before.sequence, highest) + 1};
  return {{"status", existed   ? 200
                     : deletes ? 404
                               : 201},
          {"result", deletes   ? (existed ? "deleted" : "not_found")
                     : existed ? "updated"
                               : "created"},
          {"_version", document->version},
          {"_seq_no", document->sequence},
          {"_primary_term", 1}};
}

}  // namespace

std::vector<BatchItem> elasticsearch_items(const ParsedRequest& parsed) {
  std::vector<BatchItem> items;
  for (const BulkAction& action : bulk_actions(parsed)) {
    items.push_back({fmt::format("{} {}/{} {}", action.verb, action.index, action.id,
                                 action.verb == "delete" ? "" : name_by_content(action.document)),
                     action.is_idempotent()});
  }
  return items;
}

Reply elasticsearch_reply(const ApiRequest& request, std::vector<BatchItem>& items) {
  auto& stored = request.memory.documents;
  std::map<std::string, std::optional<IndexedDocument>> touched;
  boost::json::array results;
  for (const BulkAction& action : bulk_actions(request.parsed)) {
    BatchItem& item = items.at(results.size());
    const std::string id = action.id.empty() ? id_of_item(request.id, results.size()) : action.id;
    const auto [entry, is_new] = touched.try_emplace(action.index + "/" + id);
    if (is_new && stored.contains(entry->first)) entry->second = stored.at(entry->first);
    const auto error = item.fails ? bulk_error(429, "es_rejected_execution_exception", "The queue is full")
                                  : conflict_of(action, entry->second ? &*entry->second : nullptr);
    item.is_refused = error && !item.fails;
    boost::json::object result{{"_index", action.index}, {"_id", id}};
    const boost::json::object outcome = error ? *error : carry_out(action, entry->second);
    result.insert(outcome.begin(), outcome.end());
    results.push_back(boost::json::object{{action.verb, result}});
  }
  for (const auto& [name, document] : touched) {
    if (request.commits && document && (stored.size() < limits::indexed_documents || stored.contains(name)))
      stored[name] = *document;
  }
  const bool has_errors =
      std::ranges::any_of(items, [](const BatchItem& item) { return item.fails || item.is_refused; });
  Reply reply =
      json_reply(200, as_json(boost::json::object{{"took", 1}, {"errors", has_errors}, {"items", results}}));
  // Its own clients refuse a server that does not say so.
  reply.headers.emplace_back("X-Elastic-Product", "Elasticsearch");
  return reply;
}

}  // namespace brownout
