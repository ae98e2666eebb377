#pragma once

#include <span>
#include <string>

#include "harness/draft/traffic.hpp"

// Keeps credentials out of a scenario, and leaves all else as it was.
namespace brownout {

/// Those that the requests present, and those that the replies give. A value under an unclear name such as
/// `key` is none if it names a thing: in a path, or in the listing of a store.
void learn_credentials(Secrets& secrets, std::span<const SeenExchange> seen);
/// For the example of a description, in which only a clear name or a known form gives a credential away.
void exempt_unclear_names(Secrets& secrets, const boost::json::value& example);

/// No text, so it may hold lengths and checksums.
bool is_binary(const Reply& reply);
/// JSON stays JSON, and keeps its very bytes unless there is something to hide.
std::string text_without_credentials(const std::string& text, const Secrets& secrets);
/// For a reply from which one was taken.
std::string note_on_credentials(std::string_view request, const Reply& real);

}  // namespace brownout
