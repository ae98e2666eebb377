#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/identity/chains.hpp"
#include "core/model/history.hpp"
#include "core/secrets/secrets.hpp"
#include "mocks/http/delivery.hpp"
#include "mocks/limits.hpp"
#include "mocks/recording/transcript.hpp"
#include "mocks/routing/parsed_request.hpp"

namespace brownout {

/// Writes one run's history as it happens, within the limits of what a history may hold.
class Recorder {
 public:
  /// `keeps_replies` is for comparing them with what the subject prints and leaves. The reference may be
  /// null.
  Recorder(std::size_t most_exchanges, bool calls_mixed, bool keeps_replies, const Reference* reference);

  /// Enters a request. `known` has what the request does not say: where and when it came, and for which
  /// call. Once the history is full the exchange has id 0, and is not kept.
  Exchange& open(Exchange&& known, const ParsedRequest& parsed,
                 std::chrono::system_clock::time_point calendar);
  /// The same for bytes that are no HTTP, of which `known` says all that is kept.
  Exchange& open(Exchange&& known);
  /// No further exchange is kept.
  void stop() { stopped_ = true; }
  void resume() { stopped_ = false; }
  /// Keeps its text, within limits. Its fault is known by now.
  void transcribe_request(int id, const ParsedRequest& parsed);
  /// How it is going to be answered.
  void plan(int id, const Delivery& delivery);
  /// Those that its reply has used, if it asks a model.
  void count_tokens(int id, const Reply& reply);
  std::int64_t tokens_in(int call) const;
  /// A client of a WebSocket may have all that it wants, and leave, before its fault strikes.
  void fail_only_at_cut(int id, Delivery& delivery);
  /// The good reply as the client gets it.
  void keep_reply(int id, const Reply& reply);
  /// Of the whole body of that reply.
  void keep_hashes(int id, const Reply& reply, std::vector<std::string> hashes);
  /// That of a write, to compare with what its server keeps.
  void keep_body(int id, std::string_view body);
  /// If its request's text is kept, so is what goes out of this delivery, which is as it will be on the wire.
  void transcribe_reply(int id, Delivery& delivery, const GrpcMethod* method);
  /// A real server's reply has ended, with trailers that may say that the call failed after all.
  void note_real_status(int id, const Reply& reply);
  void close(int id, Ending ending, int status, Duration at);
  /// Valid until the next exchange opens.
  Exchange& at(int id) { return id == 0 ? unrecorded_ : run_.exchanges[id - 1]; }

  /// Counts text that is kept for the length of the run.
  void spend(std::size_t bytes);
  /// Repeats are dropped, and so is all that comes after the first twenty.
  void warn(std::string text);
  bool takes_warnings() const;

  Duration last_activity() const { return last_activity_; }
  /// That of the reference.
  std::span<const Beat> chatter() const { return chatter_; }
  Run& run() { return run_; }
  Secrets& secrets() { return secrets_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

  /// Is shown each exchange as it ends, without its credentials.
  std::function<void(const Exchange&)> on_close;

 private:
  Exchange& admit(Exchange&& known);
  void link(Exchange& exchange);
  std::shared_ptr<const std::string> beginning_of(std::string_view body);

  bool stopped_ = false;
  bool keeps_replies_;
  std::span<const Beat> chatter_;
  Run run_;
  Chains chains_;
  Secrets secrets_;
  Exchange unrecorded_;
  Duration last_activity_{};
  std::size_t most_exchanges_;
  std::size_t text_bytes_ = 0;
  std::size_t transcript_bytes_ = 0;
  std::size_t late_transcripts_ = 0;
  std::size_t room_for_bodies_ = limits::compared_bytes_in_run;
  std::unordered_map<std::uint64_t, int> credentials_;
  std::unordered_map<int, ReplyTranscript> replies_under_way_;
  std::unordered_map<int, std::int64_t> tokens_by_call_;
  std::vector<std::string> warnings_;
};

}  // namespace brownout
