#pragma once

#include "mocks/apis/models/completion.hpp"

// The three ways in which OpenAI's models answer.
namespace brownout {

// Fixed, so that one seed gives one history.
inline constexpr std::int64_t created_at = 1'700'000'000;

Reply chat_completion(const Completion& said);

inline std::string response_id(const Completion& said) { return "resp_" + said.id; }
Reply openai_response(const Completion& said);

/// A session of Realtime passes each `response.create` on as a request with this header.
inline constexpr std::string_view realtime_header = "Brownout-Realtime";
Reply realtime_response(const Completion& said);
std::unique_ptr<Carrier> realtime_session(const ApiRequest& request, const Carrier::Setup& setup,
                                          Delivery handshake);

}  // namespace brownout
