#pragma once

#include <compare>
#include <span>
#include <string>

#include "core/model/history.hpp"

// The faults that `audit` and `explore` aim at each request.
namespace brownout {

/// What a request and its good reply offer to a fault.
struct RequestTraits {
  bool writes = false;  ///< it commits or undoes something
  bool has_credentials = false;
  bool has_reply_body = false;
  bool has_json_reply = false;
  bool has_soft_errors = false;  ///< its protocol puts errors in a 200
  bool is_bytes = false;         ///< it goes to a tcp:// upstream
  bool restarts = false;         ///< its program is started again after a crash
  bool has_items = false;        ///< it is a batch, of which a part may fail
  bool has_session = false;      ///< of an MCP server

  bool is_http2 = false;
  bool is_grpc = false;
  bool has_messages = false;  ///< its reply is a stream of gRPC

  bool is_plain_http() const { return !is_bytes && !is_grpc; }
  auto operator<=>(const RequestTraits&) const = default;
};

RequestTraits traits_of(const Exchange& exchange, const RouteFacts& route, bool restarts);

struct RequestFault {
  /// What it is for, beyond being survived. A `survey` or a `count` only fills in the policy card.
  enum class Role { ordinary, outage, hang, stall, hint, late_commit, crash, survey, count };
  /// The requests that it is worded for.
  enum class Scope { plain_http, grpc, any_http, any };

  std::string name;     ///< for a file's name
  std::string heading;  ///< for a grid
  std::string phrase;   ///< follows the name of a request
  std::string keys;     ///< of its [[fault]] table
  Scope scope = Scope::plain_http;
  bool RequestTraits::* needs = nullptr;
  Role role = Role::ordinary;
  bool must_be_retried = false;  ///< once, on a read
  bool is_variant = false;       ///< most clients take it as they take a simpler one

  bool fits(const RequestTraits& traits) const;
  bool is_only_for_card() const { return role == Role::survey || role == Role::count; }
};

/// From the simplest to the most involved.
std::span<const RequestFault> request_faults();

}  // namespace brownout
