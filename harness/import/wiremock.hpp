#pragma once

#include <filesystem>
#include <functional>

#include "harness/draft/draft.hpp"

namespace brownout {

/// Of a file of mappings, a folder of such files, or the folder that holds `mappings` and `__files`.
Draft import_wiremock(const std::filesystem::path& source);

/// The route that takes the requests of a mapping. `loosened` is told of each condition that it does not keep
/// as it is. Throws std::invalid_argument.
DraftRoute route_for_stub(const boost::json::value& request,
                          const std::function<void(const std::string&)>& loosened);

}  // namespace brownout
