#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "mocks/spec.hpp"

namespace brownout {

struct Conversation;
struct ModelMemory;

/// How far a conversation has come. A turn in which the model misbehaved brings it no further.
struct ModelProgress {
  ModelProgress() = default;
  ModelProgress(const Conversation& conversation, const ModelMemory& memory, int call);

  void add_turn(std::vector<ToolCall> calls, bool is_misbehaviour);
  /// Tells this conversation's next turn from any other.
  std::uint64_t next_place() const { return mix(opening, turns); }

  std::uint64_t opening = 0;  ///< the digest of its call and its first prompt
  std::size_t turns = 0;
  std::size_t good_turns = 0;
  std::set<std::string, std::less<>> called;
  std::vector<ToolCall> last_calls;
  bool has_just_called = false;
  bool was_prompted = false;            ///< since its last turn
  std::vector<std::string> unanswered;  ///< calls, by their id or else their tool
  std::string unasked;                  ///< a result that belongs to none
};

/// What a mock model knows beyond what a request holds.
struct ModelMemory {
  /// The model has said this, under these ids for its calls. With a `reply_id`, a later request may go on
  /// from there.
  void note(const ModelProgress& before, const Turn& turn, std::span<const std::string> call_ids,
            const std::string& reply_id);

  std::unordered_set<std::uint64_t> misbehaved;  ///< the ids of such calls, and the places of such turns
  std::map<std::string, std::shared_ptr<const ModelProgress>, std::less<>>
      kept;  ///< by the ids of a reply and its calls
};

}  // namespace brownout
