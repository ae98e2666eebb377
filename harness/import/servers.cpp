#include "harness/import/servers.hpp"

#include <algorithm>
#include <stdexcept>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "core/base/json_path.hpp"
#include "core/base/strings.hpp"
#include "harness/clocks/peer.hpp"
#include "harness/import/document.hpp"
#include "mocks/http/url.hpp"
#include "mocks/routing/hosts.hpp"

namespace brownout {
namespace {

/// With each variable at its default, but for the one that is `chosen`.
std::string url_of(const boost::json::value& server, std::string_view chosen = "",
                   const boost::json::value& value = {}) {
  std::string url(text_in(member(server, "url")));
  for (const auto& [name, variable] : object_in(member(server, "variables")))
    boost::algorithm::replace_all(url, fmt::format("{{{}}}", std::string_view(name)),
                                  as_text(name == chosen ? value : member(variable, "default")));
  return url.starts_with("//") ? "https:" + url : url;
}

/// Those of each server, and then with each listed value of each of its variables, such as a region.
std::vector<std::string> urls_of(const boost::json::array& servers) {
  constexpr std::size_t most_variants = 50;
  std::vector<std::string> urls;
  for (const auto& server : servers) {
    urls.push_back(url_of(server));
    for (const auto& [name, variable] : object_in(member(server, "variables"))) {
      for (const auto& value : array_in(member(variable, "enum"))) {
        if (urls.size() < most_variants) urls.push_back(url_of(server, name, value));
      }
    }
  }
  return urls;
}

Server at_url(const std::string& url) {
  const auto parts = split_url(url);
  const auto scheme = url.find("://");
  if (!parts)
    return {{},
            scheme == std::string::npos ? url : url.substr(std::min(url.find('/', scheme + 3), url.size()))};
  Server server{{}, parts->target};
  // Taking this machine's own name would take the program's database too.
  if (parts->host == "localhost" || IpAddress::parse(parts->host).value_or(IpAddress::v4(1)).is_loopback())
    return server;
  try {
    server.hosts.push_back(parse_host_pattern(parts->host));
  } catch (const std::invalid_argument&) {
    server.hosts.clear();
  }
  return server;
}

}  // namespace

Server server_of(const boost::json::value& root, const boost::json::value& path,
                 const boost::json::value& operation) {
  if (!member(root, "swagger").is_null()) {
    const auto host = text_in(member(root, "host"));
    return at_url(
        fmt::format("{}{}/{}", host.empty() ? "" : "https://", host, text_in(member(root, "basePath"))));
  }
  for (const auto* owner : {&operation, &path, &root}) {
    const auto& servers = array_in(member(*owner, "servers"));
    if (servers.empty()) continue;
    Server first = at_url(url_of(servers.front()));
    for (const auto& url : urls_of(servers)) {
      const Server other = at_url(url);
      if (other.hosts.empty() || split(other.base_path, '/') != split(first.base_path, '/')) continue;
      if (std::ranges::count(first.hosts, other.hosts.front()) == 0)
        first.hosts.push_back(other.hosts.front());
    }
    return first;
  }
  return {};
}

}  // namespace brownout
