#pragma once

#include <algorithm>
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

/// How a file comes from the bodies that went over the wire: replies, or for a server's file, requests.
enum class Lineage {
  unknown,
  data,  ///< it has values of them among other things
  copy,  ///< it is one of them, several in a row, or a member of one that is an archive
};

/// A file that both runs of the reference leave, and that is no log or cache.
struct Product {
  std::array<std::size_t, 2> files{};  ///< its index among the files of each run
  Lineage lineage = Lineage::unknown;
  std::vector<std::uint64_t> sources;  ///< the content of the requests that it comes from
  /// Those of their values that it holds, by digest.
  std::unordered_map<std::uint64_t, std::string> values;
};

/// What the subject does when nothing goes wrong, from two runs with no fault.
struct Reference {
  using Digests = std::unordered_set<std::uint64_t>;

  std::array<Run, 2> runs;
  Duration wall{};  ///< the real time that the slower one took

  // These three hold a `field_id` for each field.
  Digests varying;         ///< its values differ between the runs
  Digests naming;          ///< it varies, and tells apart requests that are otherwise equal
  Digests distinguishing;  ///< it does not vary, and has several values in a run

  /// The scopes in which even the names of a body's fields differ between the runs, as those of an object
  /// that is keyed by ids do, or of an upload that reads as a form. Each has its fields that do not vary.
  std::unordered_map<std::uint64_t, Digests> steady_among_new_names;
  /// By `in_call` of a request's content, and of its target.
  std::unordered_map<std::uint64_t, ReferenceCounts> counts;
  std::set<std::string> varying_names;
  Digests targets;            ///< of any call
  std::vector<Beat> chatter;  ///< of either run
  std::vector<Product> products;
  /// The targets of the writes that a started server's products show, and of those for which it writes any
  /// file.
  Digests kept_by_server;
  Digests filed_by_server;
  /// The places of the numbers in its output, and of the numbers and words in its files, that change with the
  /// replies, once that has been tried.
  std::optional<Digests> derived_numbers;

  static std::uint64_t field_id(std::uint64_t scope, const Field& field) {
    return mix(scope, digest(field.name));
  }
  static std::uint64_t in_call(int call, std::uint64_t identity) { return mix(identity, call); }

  const LeftFile& file_of(const Product& product, std::size_t run = 0) const {
    return runs.at(run).left.files[product.files.at(run)];
  }

  bool saves_replies() const { return std::ranges::count(products, Lineage::copy, &Product::lineage) > 0; }
  /// Null if that call made no such request.
  const ReferenceCounts* counts_of(int call, std::uint64_t identity) const {
    const auto found = counts.find(in_call(call, identity));
    return found == counts.end() ? nullptr : &found->second;
  }
};

}  // namespace brownout
