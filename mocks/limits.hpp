#pragma once

#include <cstddef>
#include <cstdint>

// The bounds on what a subject can make an upstream hold. docs/reference.md lists them.
namespace brownout::limits {

inline constexpr std::uint32_t head_bytes = 64 << 10;
inline constexpr std::uint64_t request_body_bytes = std::uint64_t{1} << 30;
/// How much of a body is kept in memory, for `match`, templates, and faults that rewrite it.
inline constexpr std::size_t body_in_memory = 8 << 20;
inline constexpr std::size_t connections = 16'000;
inline constexpr std::uint32_t streams_on_connection = 1000;
/// What all connections of a run hold of requests that are being read, and of replies that are not taken.
inline constexpr std::size_t buffered_bytes = 512 << 20;
inline constexpr std::size_t exchanges_in_run = 250'000;
inline constexpr std::size_t exchanges_served = 100'000;
inline constexpr std::size_t exchanges_in_scenario = 2'000'000;
/// Paths, keys, transcripts and stored replies of one run.
inline constexpr std::size_t history_text_bytes = 128 << 20;
inline constexpr std::size_t recorded_field_bytes = 2048;
/// Exchanges whose text is kept: the first ones for good, and the others if they turn out to be evidence.
inline constexpr std::size_t transcripts_in_run = 200;
inline constexpr std::size_t transcripts_until_judged = 10'000;
inline constexpr std::size_t transcripts_of_late_faults = 1000;
inline constexpr std::size_t transcript_bytes = 16 << 20;
/// Of bodies, to compare with what the subject prints and leaves: of one that is kept whole, and of a run.
inline constexpr std::size_t compared_reply_bytes = 1 << 20;
inline constexpr std::size_t compared_bytes_in_run = 16 << 20;
/// Of all that is written to the mock of S3 in a run.
inline constexpr std::size_t stored_object_bytes = 512 << 20;
/// Of conversations, by a mock model. Beyond that it forgets them all.
inline constexpr std::size_t remembered_turns = 100'000;
/// Of a string in the arguments of a tool whose schema has a pattern.
inline constexpr std::size_t validated_text_bytes = 2048;
inline constexpr std::size_t calls_in_turn = 128;
/// In a batch of MCP, and unanswered at once on a WebSocket or a stream of events.
inline constexpr std::size_t carried_requests = 1000;
inline constexpr std::size_t batch_items = 10'000;
/// Whose versions a mock of Elasticsearch remembers.
inline constexpr std::size_t indexed_documents = 1'000'000;
/// Of the fields of a form, in the item of a resource.
inline constexpr std::size_t form_depth = 32;
/// Of one .proto file or descriptor set, and how many one of them may import.
inline constexpr std::size_t proto_file_bytes = 16 << 20;
inline constexpr std::size_t proto_files = 1000;
inline constexpr std::size_t grpc_methods = 10'000;
/// Of what a client sends to a tcp:// upstream: the part in which its purpose is looked for, in a protocol
/// that is unknown and in one that is followed. Then of all that waits behind a fault, and of `when_sent`.
inline constexpr std::size_t first_piece_bytes = 16 << 10;
inline constexpr std::size_t statement_bytes = 64 << 10;
inline constexpr std::size_t pipelined_bytes = 16 << 20;
inline constexpr std::size_t when_sent_bytes = 1024;
/// Unsent bytes at which the side that produces them is paused.
inline constexpr std::size_t backlog_bytes = 256 << 10;

}  // namespace brownout::limits
