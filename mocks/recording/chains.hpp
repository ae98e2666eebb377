#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/model/history.hpp"
#include "mocks/recording/payload.hpp"
#include "mocks/routing/parsed_request.hpp"

namespace brownout {

/// Answers "is this a retry?" as each request arrives, once, for faults, checks and policy inference alike.
class Chains {
 public:
  /// `exchanges` are the run's, as they grow. If `calls_mixed`, only a ref or a key links two requests.
  Chains(const std::vector<Exchange>& exchanges, bool calls_mixed)
      : exchanges_(exchanges), calls_mixed_(calls_mixed) {}

  /// Fills in the `request`, `chain`, `payload_digest` and the marks of a retry on the newest exchange.
  void link(Exchange& exchange, const ParsedRequest& parsed);
  /// An exchange is to get a permanent error.
  void reject(const Exchange& exchange, const ParsedRequest& parsed);
  /// An exchange has ended.
  void settle(const Exchange& exchange);

  /// For each route, the fields that alone kept a request from being a retry of a failed one.
  std::map<std::string, std::vector<std::string>> changing_fields() const;

 private:
  /// The exchanges of one call that are "the same request".
  struct Group {
    std::string body_start;
    std::uint64_t body_bytes = 0;
    std::vector<int> unfinished;  ///< its chains that have had no good reply
  };
  struct Chain {
    int last = 0;
    int attempts = 0;
    bool answered = false;
    bool kept_key = false;       ///< its last two attempts had one key
    std::uint64_t terms = 0;     ///< of its last attempt
    std::uint64_t rejected = 0;  ///< the substance of its last attempt, if that got a permanent error
  };
  struct LatestRequest {
    Request request;
    int chain = 0;
  };
  struct Suspicion {
    int chain = 0;
    std::vector<std::string> fields;
  };

  int group_for(const Exchange& exchange, const ParsedRequest& parsed, const Payload& payload);
  int group_that_it_begins(std::uint64_t target, const Request& request) const;
  bool is_another_thing(int chain, const Exchange& exchange, const ParsedRequest& parsed) const;
  int chain_to_continue(Group& group, const Exchange& exchange, const ParsedRequest& parsed);
  void look_for_changing_field(const Exchange& exchange, const ParsedRequest& parsed);
  const Exchange& last_of(int chain) const { return exchanges_[chains_[chain - 1].last - 1]; }

  const std::vector<Exchange>& exchanges_;
  bool calls_mixed_;
  std::vector<Group> groups_;
  std::vector<Chain> chains_;
  std::unordered_map<std::uint64_t, int> group_by_name_;
  std::unordered_map<std::uint64_t, std::vector<int>> groups_by_target_;
  std::unordered_map<std::uint64_t, LatestRequest> latest_by_path_;
  std::map<std::string, Suspicion> suspicions_;
};

}  // namespace brownout
