#include "harness/intercept/system_names.hpp"

#include <netdb.h>
#include <resolv.h>

#include <fstream>
#include <map>
#include <memory>
#include <mutex>
#include <sstream>

#include "core/base/strings.hpp"

namespace brownout {
namespace {

struct SearchRules {
  std::vector<std::string> domains;  ///< each with a dot before it
  std::ptrdiff_t least_dots = 1;     ///< a name with fewer is tried under them first
};

SearchRules read_search_rules() {
  SearchRules rules;
  struct __res_state state{};
  if (res_ninit(&state) != 0) return rules;
  rules.least_dots = state.ndots;
  for (char** domain = state.dnsrch; *domain; ++domain) rules.domains.push_back("." + lower(*domain));
  res_nclose(&state);
  return rules;
}

}  // namespace

const std::vector<std::pair<std::string, IpAddress>>& listed_hosts() {
  static const auto hosts = [] {
    std::vector<std::pair<std::string, IpAddress>> found;
    // gethostent would pass over the IPv6 addresses.
    std::ifstream file("/etc/hosts");
    for (std::string line; std::getline(file, line);) {
      std::istringstream fields(line.substr(0, line.find('#')));
      std::string field;
      const auto address = fields >> field ? IpAddress::parse(field) : std::nullopt;
      while (address && fields >> field) found.emplace_back(lower(field), *address);
    }
    return found;
  }();
  return hosts;
}

std::string without_search_domain(const std::string& name) {
  static const SearchRules rules = read_search_rules();
  std::string meant = name;
  for (const auto& domain : rules.domains) {
    if (!name.ends_with(domain) || name.size() - domain.size() >= meant.size()) continue;
    const std::string rest = name.substr(0, name.size() - domain.size());
    if (std::ranges::count(rest, '.') < rules.least_dots) meant = rest;
  }
  return meant;
}

std::vector<IpAddress> real_addresses_of(const std::string& name) {
  static std::mutex mutex;
  static std::map<std::string, std::vector<IpAddress>> known;
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = known.try_emplace(name);
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (!is_new || getaddrinfo(name.c_str(), nullptr, &wanted, &first) != 0) return entry->second;
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> all(first, freeaddrinfo);
  for (const addrinfo* found = first; found; found = found->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    getnameinfo(found->ai_addr, found->ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
    if (const auto address = IpAddress::parse(text.data())) entry->second.push_back(*address);
  }
  return entry->second;
}

}  // namespace brownout
