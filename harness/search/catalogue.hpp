#pragma once

#include <span>
#include <string>

#include "harness/search/request_traits.hpp"

// The faults that `audit` and `explore` choose from.

namespace brownout {

struct CatalogueFault {
  /// What it is for, beyond being survived. A `crash` needs a program that is started again, and a `kill` one
  /// that is run again. A `survey` or a `count` only fills in the policy card.
  enum class Role {
    ordinary,
    outage,
    hang,
    stall,
    hint,
    late_commit,
    crash,
    kill,
    survey,
    count,
    on_connect,
    on_call,
    of_model
  };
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
  /// Nor can background work end, or even say that it has failed, while its own store fails for good.
  bool may_last(const RequestTraits& traits) const {
    return !(traits.is_bytes && traits.is_background) && role != Role::crash && role != Role::kill &&
           role != Role::stall && role != Role::of_model && (rank != Rank::minor || role == Role::ordinary);
  }
  /// Whether it lets the request through, and keeps its answer from the client.
  bool loses_answer() const { return keys.find("commit = true") != std::string::npos || name == "crash"; }
  bool is_only_for_card() const { return role == Role::survey || role == Role::count; }
};

/// From the simplest to the most involved.
std::span<const CatalogueFault> catalogue();
const CatalogueFault& fault_named(std::string_view name);

}  // namespace brownout
