#pragma once

#include "core/model/reference.hpp"
#include "harness/scenario/world.hpp"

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
  bool is_turn = false;         ///< of a conversation with a model
  bool has_filter = false;
  bool may_choose_tool = false;
  bool may_break_arguments = false;  ///< so that they do not parse
  bool may_omit_argument = false;
  bool may_go_on = false;  ///< it is the model's last turn, and it could call a tool in its place
  bool follows_failed_tool = false;
  bool is_of_tool = false;  ///< a model's call of a tool has led to it
  bool is_rpc_write_of_tool = false;
  bool asks_aws = false;
  bool is_verifiable = false;       ///< the client is told a hash of its reply
  bool has_hash_elsewhere = false;  ///< and not only by that reply itself
  bool accepts_gzip = false;
  bool asks_range = false;
  bool may_resume = false;  ///< it is saved to a file, or is no JSON, and its server offers ranges
  bool is_command = false;
  bool is_saved = false;  ///< its reply goes into a file
  bool sends_list = false;
  bool is_background = false;  ///< no caller waits for it
  bool is_poll = false;        ///< it is chatter, but for what it has found this time
  bool signs_in_to_sql = false;
  bool reads_sql = false;
  bool writes_sql = false;
  bool commits_sql = false;  ///< also as a write outside of any transaction
  bool writes_redis = false;
  bool has_pushed_messages = false;  ///< it opens a WebSocket

  bool is_plain_http() const { return !is_bytes && !is_grpc; }
  auto operator<=>(const RequestTraits&) const = default;
};

/// What only the whole of a reference shows of its requests, by their content.
struct Invitations {
  Invitations(const Reference& reference, const World& world);
  void add_to(RequestTraits& traits, std::uint64_t content) const;

  Reference::Digests with_own_hash;
  Reference::Digests with_hash_elsewhere;
  Reference::Digests saved;
};

/// What any request to that route has, or may have.
RequestTraits traits_of(const RouteSpec& route, const World& world);
/// `route` is null if none matched.
RequestTraits traits_of(const Exchange& exchange, const RouteSpec* route, const World& world);

}  // namespace brownout
