#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/base/clock.hpp"
#include "mocks/batches/batch.hpp"
#include "mocks/recording/recorder.hpp"

namespace brownout {

/// The state of one run's upstreams: what was committed, under which names, and what was undone.
class Ledger {
 public:
  /// What the ledger makes of a request.
  struct Decision {
    std::optional<Reply> reply;  ///< in place of the route's own; then there is nothing to commit
    int effect = 0;              ///< the effect that the request repeats
    int shown = 0;               ///< the effect that it looked for and found
    bool fails = false;          ///< the reply is an error that was stored under its key
  };

  Ledger(const MockSpec& spec, Recorder& recorder, Clock& clock);

  /// The effect that an undo is aimed at, or 0.
  int target_of(const ParsedRequest& parsed, int call) const;
  Decision decide(const ParsedRequest& parsed, const Exchange& exchange) const;

  /// Does what a good request asks for, `after` its arrival. `id` names a new effect, and so do the `paths`
  /// of the item that it creates.
  void commit(const ParsedRequest& parsed, Exchange& exchange, const Reply& reply, std::string id,
              Duration after, std::span<const std::string> paths = {});
  /// The same for a batch: each of its items that does not fail is an effect.
  void commit_items(const ParsedRequest& parsed, Exchange& exchange, const Reply& reply,
                    const std::vector<BatchItem>& items, const std::string& id, Duration after);
  /// The same for a request that a real server has accepted, which decides for itself what is a repeat.
  void commit_as_observed(const ParsedRequest& parsed, Exchange& exchange, const Reply& reply, std::string id,
                          Duration accepted_at);
  /// Stripe stores an error under the request's key like any other result, once it has begun to carry the
  /// request out, and says so in the reply.
  void keep_error(const ParsedRequest& parsed, const Exchange& exchange, Reply& reply);

  /// Makes a change `after` that start.
  void land(Duration after, Duration start, std::function<void()> change);
  /// No late commit is still on its way.
  bool settled() const { return landings_.empty(); }

 private:
  enum class By : std::uint64_t { any_name, ref, path, tombstone, item };

  /// What is kept of an effect, beside its line in the history.
  struct Entry {
    Reply reply;
    std::string listed;
    bool landed = false;
  };
  struct Keyed {
    std::uint64_t payload = 0;
    int effect = 0;
    std::optional<Reply> error;
  };

  static std::uint64_t name_of(std::size_t route, By by, std::string_view name);
  std::size_t index_of(const ParsedRequest& parsed) const { return parsed.route() - spec_.routes.data(); }
  Effect& effect(int number) const { return recorder_.run().effects[number - 1]; }
  int latest(const ParsedRequest& parsed, By by, std::string_view name) const;
  const Keyed* keyed(const ParsedRequest& parsed, const Exchange& exchange) const;

  std::string target_name(const ParsedRequest& parsed, std::size_t route) const;
  int named(std::string_view name, std::size_t route, int call) const;
  Decision find(const ParsedRequest& parsed, const Exchange& exchange) const;
  Decision decide_on_write(const ParsedRequest& parsed, const Exchange& exchange) const;
  Decision replay(int number, const ParsedRequest& parsed) const;
  Decision refusal(const ParsedRequest& parsed, int status, std::string_view message) const;
  Reply list(const RouteSpec& route, const Exchange& exchange) const;
  void add_effect(const ParsedRequest& parsed, Exchange& exchange, const Reply& reply, std::string id,
                  Duration after, std::span<const std::string> paths = {});
  void undo(const ParsedRequest& parsed, const Exchange& exchange, Duration after);
  void end(int number, const Exchange& exchange, Duration after);

  const MockSpec& spec_;
  Recorder& recorder_;
  Clock& clock_;
  std::vector<Entry> entries_;
  std::vector<bool> named_;  ///< by route: other routes name its effects
  std::vector<bool> listed_;
  std::unordered_map<std::size_t, std::vector<int>> by_route_;
  std::unordered_map<std::uint64_t, std::vector<int>> by_name_;
  std::unordered_map<std::uint64_t, Keyed> by_key_;
  std::list<Alarm> landings_;
};

}  // namespace brownout
