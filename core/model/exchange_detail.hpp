#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace brownout {

/// What a part of a request says about it. The reference may still find that a field changes from run to run.
enum class FieldRole {
  content,
  segment,  ///< of the path
  action,   ///< what is to be done, where one path takes many things: a JSON-RPC method, a GraphQL operation
  stamp,    ///< by its name or its value, something that clients make anew for each attempt
  range,    ///< the Range header
  credential,  ///< in a header
  condition,   ///< the headers that a client changes when it is told 406, 412, 415 or 417
};

struct Field {
  std::string name;  ///< as `ignore` spells it, such as "json.order.id"
  std::uint64_t value = 0;
  FieldRole role = FieldRole::content;
  bool in_body = false;
};

/// All but `plain` may put an error in a 200.
enum class Protocol { plain, graphql, json_rpc, s3_long_write, grpc };

/// What a method of gRPC does, by its options or its name, where HTTP would say it with GET, PUT or POST.
/// An `unclear` one may write, but a repeat of it adds nothing.
enum class Intent { unclear, reads, creates };

/// A request taken apart, without its key and what its route or its protocol says to ignore.
struct RequestFields {
  std::vector<Field> fields;
  std::vector<std::uint64_t> items;  ///< of the list that its body carries, or that body alone
  std::string action;                ///< in words, for names
  std::size_t segments = 0;
  bool body_parses = false;
  bool only_reads = false;  ///< its protocol says so, whatever its method
  bool asks_model = false;
  bool is_stream = false;  ///< its items are the messages of a call of gRPC
  Protocol protocol = Protocol::plain;
  Intent intent = Intent::unclear;
};

/// Digests that are equal for requests that are alike, from the loosest to the closest.
struct RequestIdentity {
  std::uint64_t scope = 0;    ///< route, method and action
  std::uint64_t target = 0;   ///< those and the path
  std::uint64_t content = 0;  ///< those and all else that does not change from run to run
};

/// What bytes for a database or a queue are for, from the least weighty.
enum class Purpose {
  housekeeping,  ///< nobody needs it to get through: PING, ROLLBACK
  sign_in,
  begin,
  read,
  unknown,
  cached_write,  ///< its loss may or may not matter: SET, EXPIRE
  take,          ///< the server gives up what it answers with: LPOP
  statement,     ///< a write that must last: INSERT, LPUSH
  commit,        ///< of a transaction that has one
};

/// The protocols that are followed statement by statement. Of any other, only plain text can be read.
enum class Dialect { unknown, postgres, redis };

struct SentBytes {
  Dialect dialect = Dialect::unknown;
  Purpose purpose = Purpose::unknown;
  std::string keyword;                ///< the word that tells its purpose, if it is among `keywords`
  std::vector<std::string> keywords;  ///< each that is anywhere in the bytes, in the case that it has there
  std::uint64_t shape = 0;            ///< equal for statements that differ only in their values
  std::uint64_t answer = 0;           ///< its digest; 0 if it found nothing and changed nothing
  int transaction = 0;                ///< from 1 in each run; 0 outside of any
  bool ends_transaction = false;
  bool reached_server = false;
  bool stands = false;  ///< the server has carried it out, and its transaction is committed

  bool must_last() const { return purpose >= Purpose::statement; }
  bool may_write() const { return purpose >= Purpose::unknown; }
};

/// An item of a request to a route with `batch`.
struct SentItem {
  std::string name;            ///< by which it is known in whichever request it comes
  bool is_idempotent = false;  ///< the server keeps one of its name
  bool was_taken = false;
};

/// Which bytes of a thing a reply promised, and how far it got at most.
struct BodySpan {
  std::uint64_t first = 0;
  std::uint64_t sent_until = 0;
  std::uint64_t end = 0;
};

/// One turn of a conversation with a model.
struct ModelTurn {
  std::string tool;             ///< the first that the model calls
  bool repeats_call = false;    ///< it has called that already, and nobody has asked for anything new
  bool calls_fallback = false;  ///< the request says that the tool is for when another has failed

  // The ways in which the model could misbehave here.
  bool has_filter = false;
  bool may_choose_tool = false;  ///< it is offered tools, and none is demanded
  bool needs_arguments = false;  ///< its tool's schema requires some
  bool sends_arguments_as_text = false;
  bool is_last = false;  ///< it has no further tool to call
  bool follows_failed_tool = false;
};

/// What judging needs of an exchange. A stored trace has it, and results do not.
struct ExchangeDetail {
  RequestFields request;
  std::vector<SentItem> items;
  BodySpan span;
  std::shared_ptr<SentBytes> sent;           ///< where it is no HTTP request
  std::shared_ptr<ModelTurn> turn;           ///< where it goes to a ready route of a model
  std::string refusal;                       ///< why the real API would not take it
  RequestIdentity identity;                  ///< that of its chain's first attempt
  std::shared_ptr<const std::string> reply;  ///< the body of a 2xx as it was sent, or its beginning
  std::shared_ptr<const std::string> body;   ///< the same of a write to a started server
  std::vector<std::string> reply_hashes;     ///< of the whole body by several algorithms, in a reference
  int real_status = 0;                       ///< of a real server's reply, whether or not the client got it
  std::string real_reply;                    ///< the beginning of that reply, if it is to a write
  std::string location;                      ///< the path to which it was redirected
  int planned_status = 0;                    ///< in gRPC: the one that means the same as its code
  int restarts = 0;                          ///< how often its call's program had been started again
  int after_turn = 0;                        ///< the latest exchange of its call that is a model's turn
  int idle_turns = 0;            ///< how many turns so far were misbehaviour, or called a tool again
  int opened_by_its_end = 0;     ///< how many exchanges had begun when it ended
  int chain_for_faults = 0;      ///< its chain as it was worked out on arrival
  int possible_retry_of = 0;     ///< a chain that it is a retry of, if the fields that differ are volatile
  bool linked_by_guess = false;  ///< it is taken for a retry although a stamp differs
  bool surplus = false;          ///< the reference made fewer such requests
  bool has_session = false;      ///< with an MCP server
  bool is_message = false;       ///< it came within a WebSocket, and its reply has no head
  bool carried_out = false;      ///< the server took this write, of which the ledger has no effect
  bool accepts_gzip = false;
  bool offers_ranges = false;    ///< its server would answer a Range with a part
  bool states_own_hash = false;  ///< a header of its reply has one of `reply_hashes`
  bool reply_is_json = false;
  bool reply_is_stream = false;
  bool is_background = false;  ///< it began while no caller was waiting for the service's reply
  bool is_idle = false;        ///< it is chatter, and was kept only since later requests are counted from it
  bool may_leave = false;      ///< its reply lasts for as long as the client wants
  bool invites_retry = false;  ///< its error says that another attempt may work
};

}  // namespace brownout
