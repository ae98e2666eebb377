#pragma once

#include "core/model/exchange_detail.hpp"
#include "mocks/http/message.hpp"

namespace brownout {

/// Makes a 200 the part that `Range` asks for, unless `If-Range` says that the client has another version.
/// Several ranges at once get the whole. A read whose `If-Match` or `If-Unmodified-Since` is false gets 412.
void narrow_to_range(Reply& reply, const Head& request);

/// Of a 200 or a 206 of which so many bytes are sent. Empty for any other reply.
BodySpan span_of(const Reply& reply, std::uint64_t bytes_sent);

}  // namespace brownout
