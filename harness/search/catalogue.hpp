#pragma once

#include <span>
#include <string>

#include "core/model/history.hpp"
#include "harness/scenario/world.hpp"

// The faults that `audit` and `explore` choose from.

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
  bool asks_model = false;
  bool streams_answer = false;  ///< of a model
  bool asks_aws = false;

  bool is_plain_http() const { return !is_bytes && !is_grpc; }
  auto operator<=>(const RequestTraits&) const = default;
};

/// What any request to that route has, or may have.
RequestTraits traits_of(const RouteSpec& route, const World& world);
/// `route` is null if none matched.
RequestTraits traits_of(const Exchange& exchange, const RouteSpec* route, const World& world);

struct CatalogueFault {
  /// What it is for, beyond being survived. A `survey` or a `count` only fills in the policy card.
  enum class Role { ordinary, outage, hang, stall, hint, late_commit, crash, survey, count, on_connect };
  /// The requests that it is worded for.
  enum class Scope { plain_http, grpc, any_http, any };
  /// Most clients take a `variant` as they take a `basic` fault, so it is tried later. A `minor` one is
  /// another spelling of one of those: `explore` does not combine it with others, and an audit aims it at one
  /// request.
  enum class Rank { basic, variant, minor };

  std::string name;     ///< for a file's name
  std::string heading;  ///< for a grid
  std::string phrase;   ///< follows the name of a request
  std::string keys;     ///< of its [[fault]] table
  Scope scope = Scope::plain_http;
  bool RequestTraits::* needs = nullptr;
  Role role = Role::ordinary;
  bool must_be_retried = false;  ///< once, on a read
  Rank rank = Rank::basic;

  bool is_worded_for(const RequestTraits& traits) const;
  bool fits(const RequestTraits& traits) const;
  /// No program gets past a crash that strikes every time, and one that sits out each long wait is not stuck.
  bool may_last() const {
    return role != Role::crash && role != Role::stall && (rank != Rank::minor || role == Role::ordinary);
  }
  bool is_only_for_card() const { return role == Role::survey || role == Role::count; }
};

/// From the simplest to the most involved.
std::span<const CatalogueFault> catalogue();
const CatalogueFault& fault_named(std::string_view name);

}  // namespace brownout
