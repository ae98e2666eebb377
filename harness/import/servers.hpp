#pragma once

#include <string>
#include <vector>

#include <boost/json/value.hpp>

namespace brownout {

struct Server {
  std::vector<std::string> hosts;  ///< none if the description names none
  std::string base_path;
};

/// Where an operation is served: by its own first server, its path's, or the description's. Other servers
/// with the same base path add their hosts.
Server server_of(const boost::json::value& root, const boost::json::value& path,
                 const boost::json::value& operation);

}  // namespace brownout
