#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/identity/flatten.hpp"
#include "mocks/spec.hpp"

namespace boost::json {
class value;
}

namespace brownout {

/// A request that has arrived, with its parts decoded when they are first asked for.
class ParsedRequest {
 public:
  explicit ParsedRequest(const Request& request);

  const Request& request() const { return request_; }
  const std::string& method() const { return request_.head.method; }
  std::string_view path() const { return std::string_view(target_).substr(0, path_size_); }
  std::string_view query() const {
    return std::string_view(target_).substr(std::min(path_size_ + 1, target_.size()));
  }
  const std::vector<std::string>& segments() const { return segments_; }
  /// With gzip or deflate undone.
  std::string_view body() const {
    return meaning_.body ? *meaning_.body : decoded_ ? *decoded_ : request_.body;
  }

  const Pairs& query_fields() const;
  const Pairs& form_fields() const;
  /// Null if the body is not JSON.
  const boost::json::value* json() const {
    return meaning_.arguments ? meaning_.arguments.get() : envelope();
  }

  /// What an API makes of a request, where that differs from what HTTP says.
  struct Meaning {
    std::string name;  ///< in place of its path, such as "tools/call refund"
    std::shared_ptr<const boost::json::value> arguments;  ///< in place of its JSON
    std::shared_ptr<const std::string> body;              ///< without the API's own framing
    Protocol protocol = Protocol::plain;
    const GrpcMethod* method = nullptr;
    Intent intent = Intent::unclear;
    bool is_message = false;  ///< of a WebSocket
    /// Those of S3 that it is about, as "/bucket/key". A ready route has the first as {{request.object}}.
    std::vector<std::string> objects;
    std::string problem;  ///< why its body cannot be decoded
  };
  const Meaning& meaning() const { return meaning_; }
  void set_meaning(Meaning meaning) { meaning_ = std::move(meaning); }
  bool is_grpc() const { return meaning_.protocol == Protocol::grpc; }
  /// Its upstream's, or that of gRPC. Null if it has none.
  const Api* api() const { return api_; }
  /// The patterns of its upstream's hosts.
  std::span<const std::string> hosts() const { return hosts_; }
  void set_api(const Api* api, std::span<const std::string> hosts = {}) {
    api_ = api;
    hosts_ = hosts;
  }
  /// The JSON of the body as it came.
  const boost::json::value* envelope() const;

  /// Null until a route is found, and if none is.
  const RouteSpec* route() const { return route_; }
  void set_route(const RouteSpec* route) { route_ = route; }

  bool satisfies(const Match& match) const;
  /// The value of "path.X", "query.X", "header.X", "json.a.b" or "form.X", empty if the request has none.
  /// Nothing for any other name.
  std::optional<std::string> field(std::string_view name) const;
  /// A route's `ref` or `target`, filled in. Empty if a field that it names is missing.
  std::string name_from(std::string_view pattern) const;
  /// Its fields and its idempotency key, as its route describes them.
  FlatRequest flattened(std::chrono::system_clock::time_point now) const;

 private:
  FieldHints field_hints() const;
  bool has_json(const std::string& part) const;

  const Request& request_;
  const RouteSpec* route_ = nullptr;
  const Api* api_ = nullptr;
  std::span<const std::string> hosts_;
  Meaning meaning_;
  std::string target_;
  std::size_t path_size_;
  std::vector<std::string> segments_;
  std::optional<std::string> decoded_;
  mutable std::optional<Pairs> query_fields_;
  mutable std::optional<Pairs> form_fields_;
  mutable std::optional<std::shared_ptr<boost::json::value>> json_;
};

}  // namespace brownout
