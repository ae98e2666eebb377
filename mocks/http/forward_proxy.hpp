#pragma once

#include <memory>

#include "mocks/http/url.hpp"

namespace brownout {

std::unique_ptr<Stream> connect_to(Network& network, const ForwardProxy& proxy);
/// Through a tunnel, if it has a proxy. One that the proxy refuses ends as `unreachable`.
std::unique_ptr<Stream> connect_to(Network& network, const Origin& origin);

}  // namespace brownout
