#pragma once

#include <compare>
#include <span>
#include <string_view>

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

  auto operator<=>(const RequestTraits&) const = default;
};

RequestTraits traits_of(const Exchange& exchange, const RouteFacts& route, bool restarts);

struct RequestFault {
  /// What it is for, beyond being survived.
  enum class Role { ordinary, outage, hang, hint, late_commit, crash };

  std::string_view name;     ///< for a file's name
  std::string_view heading;  ///< for a grid
  std::string_view phrase;   ///< follows the name of a request
  std::string_view keys;     ///< of its [[fault]] table
  bool RequestTraits::* needs = nullptr;
  Role role = Role::ordinary;
  bool must_be_retried = false;  ///< once, on a read
  bool is_variant = false;       ///< most clients take it as they take a simpler one

  bool works_on_bytes = false;

  bool fits(const RequestTraits& traits) const {
    return (!needs || traits.*needs) && (works_on_bytes || !traits.is_bytes) &&
           (traits.restarts || role != Role::crash);
  }
};

/// From the simplest to the most involved.
std::span<const RequestFault> request_faults();

}  // namespace brownout
