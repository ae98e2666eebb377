# The history stands alone, so that checks and reports can read one without linking a server.
brownout_library(brownout_history duration.cpp spelling.cpp)

brownout_library(brownout_mocks
  arrival.cpp authority.cpp chains.cpp clock.cpp connection.cpp dispatcher.cpp fault_plan.cpp fetch.cpp http.cpp
  json_path.cpp ledger.cpp memory_network.cpp message_reader.cpp multipart.cpp payload.cpp recorder.cpp relay.cpp
  replies.cpp route_pattern.cpp router.cpp secrets.cpp sender.cpp tcp_network.cpp template.cpp tls_stream.cpp
  upstreams.cpp url.cpp
  apis/anthropic.cpp apis/api.cpp apis/completion.cpp apis/openai.cpp
  faults/delay.cpp faults/door.cpp faults/drip.cpp faults/drop.cpp faults/hang.cpp faults/kinds.cpp
  faults/malformed_json.cpp faults/rate_limit.cpp faults/status.cpp faults/stream_cut.cpp faults/truncate.cpp
  faults/wrong_json.cpp)
target_link_libraries(brownout_mocks PUBLIC brownout_history Boost::json Threads::Threads
                      PRIVATE Boost::url OpenSSL::SSL)
