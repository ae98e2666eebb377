#pragma once

#include <string>

#include "core/base/placeholders.hpp"
#include "mocks/apis/api.hpp"
#include "mocks/routing/parsed_request.hpp"

namespace brownout {

/// The reply with its placeholders replaced, each escaped for where it stands.
Reply filled_in(const Reply& pattern, const Lookup& lookup);
Turn filled_in(Turn pattern, const Lookup& lookup);

/// A route's own reply to a request.
Reply render_reply(const ReplySpec& spec, const Api* api, const ApiRequest& request, const Lookup& values);

}  // namespace brownout
