#pragma once

#include <cstdint>
#include <string_view>

#include "core/secrets/secrets.hpp"
#include "mocks/routing/parsed_request.hpp"

namespace brownout {

/// Learns a request's credentials, and gives a digest of them; 0 if it has none.
std::uint64_t learn_request(Secrets& secrets, const ParsedRequest& parsed);
/// For a reply that is to be stored whole.
void learn_reply(Secrets& secrets, const Reply& reply);

/// For a header whose name says that it holds a credential.
void learn_header(Secrets& secrets, std::string_view name, std::string_view value);

}  // namespace brownout
