#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_set>

#include <boost/json/value.hpp>

#include "core/model/exchange_detail.hpp"
#include "core/secrets/secrets.hpp"
#include "harness/draft/traffic.hpp"

namespace brownout {

class ParsedRequest;

/// What a recorded request says that a route could go by.
struct SeenRequest {
  /// By name, such as "query.page" or "json.filter.state".
  using Fields = std::map<std::string, boost::json::value>;

  std::string path;      ///< with its ids as {parameters}
  std::string action;    ///< what is to be done, where one path takes many things
  Fields action_fields;  ///< those that say so
  Fields fields;         ///< the others, less those that will not be the same in another run
  bool only_reads = false;
  Protocol protocol{};
  bool has_request_id = false;
  bool has_key = false;  ///< of idempotency
};

/// Reads the requests of one recording, in their order.
class RequestReader {
 public:
  explicit RequestReader(const Secrets& secrets) : secrets_(secrets) {}

  SeenRequest read(const SeenExchange& exchange);

 private:
  void read_path(const ParsedRequest& parsed, SeenRequest& seen) const;
  bool is_id(const std::string& segment) const;
  bool will_recur(const std::string& value) const;
  void note_ids(std::string_view key, const boost::json::value& value);
  void note_words(std::string_view text);

  const Secrets& secrets_;
  std::set<std::string> ids_;  ///< that replies have given
  std::unordered_set<std::uint64_t>
      words_;  ///< digests of those in replies that look generated, as a cursor does
};

/// The fields as a route's `match`.
boost::json::object as_match(const SeenRequest::Fields& fields);

}  // namespace brownout
