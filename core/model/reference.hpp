#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "core/base/random.hpp"
#include "core/model/history.hpp"

namespace brownout {

/// What one call of the reference did with requests that are alike. Where its two runs differ, each figure is
/// the one that accuses less.
struct ReferenceCounts {
  int made = 0;  ///< first attempts
  int done = 0;  ///< those that got their answer
  int committed = 0;
  int undone = 0;
  Duration pace{};  ///< the least time between two, if they are made at intervals
  bool optional = false;
};

/// What the subject does when nothing goes wrong, from two runs with no fault.
struct Reference {
  using Digests = std::unordered_set<std::uint64_t>;

  std::array<Run, 2> runs;

  // These three hold a `field_id` for each field.
  Digests varying;         ///< its values differ between the runs
  Digests naming;          ///< it varies, and tells apart requests that are otherwise equal
  Digests distinguishing;  ///< it does not vary, and has several values in a run
  /// By `in_call` of a request's content, and of its target.
  std::unordered_map<std::uint64_t, ReferenceCounts> counts;
  std::set<std::string> varying_names;
  Digests targets;  ///< of any call
  /// The places of the numbers in its output that change with the replies, once that has been tried.
  std::optional<Digests> derived_numbers;

  static std::uint64_t field_id(std::uint64_t scope, const Field& field) {
    return mix(scope, digest(field.name));
  }
  static std::uint64_t in_call(int call, std::uint64_t identity) { return mix(identity, call); }

  /// Null if that call made no such request.
  const ReferenceCounts* counts_of(int call, std::uint64_t identity) const {
    const auto found = counts.find(in_call(call, identity));
    return found == counts.end() ? nullptr : &found->second;
  }
};

}  // namespace brownout
