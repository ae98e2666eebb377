#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "mocks/apis/api.hpp"
#include "mocks/recording/recorder.hpp"
#include "mocks/resources/item_store.hpp"

namespace brownout {

/// Answers the routes that have a `resource` as a small REST API would.
class Resources {
 public:
  /// What a request changes, if it is committed.
  struct Write {
    std::function<void(int effect)> apply;
    std::optional<std::string> new_id;
    std::vector<std::string> paths;  ///< of the new item
    int repeats = 0;                 ///< the effect of an update that left the item as this one would
  };

  explicit Resources(Recorder& recorder) : recorder_(recorder) {}

  /// What a client tries to create is not from before the run. So one that looks after a failure finds
  /// nothing.
  void note_attempt(const ParsedRequest& parsed);
  /// Turns the route's own reply into the answer.
  Write serve(const ApiRequest& request, const Exchange& exchange, Reply& reply);

 private:
  Recorder& recorder_;
  std::map<std::size_t, ItemStore> stores_;            ///< by upstream
  std::map<const RouteSpec*, std::uint64_t> serials_;  ///< of the next id that it gives
};

}  // namespace brownout
