#include "harness/search/audit/audited_upstreams.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/scenario/toml/writer.hpp"
#include "mocks/apis/api.hpp"
#include "mocks/routing/hosts.hpp"

namespace brownout {
namespace {

std::string api_at(const std::string& host, const AuditTarget& target) {
  const auto known = std::ranges::find(all_apis(), host, &Api::host);
  if (!host.empty() && known != all_apis().end()) return std::string((*known)->name());
  return target.apis.empty() ? "" : target.apis.front();
}

/// A subject may look up any bytes.
bool is_host_pattern(const std::string& name) {
  try {
    return parse_host_pattern(name) == name && !name.starts_with('*');
  } catch (const std::invalid_argument&) {
    return false;
  }
}

std::string paths_line(std::string_view key, std::vector<std::string> paths) {
  for (auto& path : paths) path = std::filesystem::absolute(path).string();
  return paths.empty() ? "" : fmt::format("{} = {}\n", key, toml_strings(paths));
}

}  // namespace

std::string upstreams_text(const AuditTarget& target, const std::vector<std::string>& hosts) {
  if (!target.scenario.empty()) {
    return fmt::format(R"(include = [{}]
without = ["fault", "expect", "check", "load", "repeat", "time_limit", "description", "tags"]
)",
                       toml_string(std::filesystem::absolute(target.scenario).string()));
  }

  std::string text;
  std::set<std::string> names;
  std::set<std::string> apis;
  // With no host there is one upstream all the same.
  for (const auto& host : hosts.empty() ? std::vector<std::string>{""} : hosts) {
    std::string name = host.empty() ? "upstream" : upstream_name_for(host);
    while (!names.insert(name).second) name += '_';
    text += fmt::format("[upstream.{}]\n", name);
    if (!host.empty()) text += fmt::format("host = {}\n", toml_string(host));
    if (const auto api = api_at(host, target); !api.empty()) {
      text += fmt::format("api = {}\n", toml_string(api));
      // Each of several has the variable of its own name.
      if (apis.insert(api).second && target.apis.size() > 1)
        text += fmt::format("env = {}\n", toml_string(upper(api) + "_URL"));
    }
    if (!target.proxy.empty() || !target.start.empty())
      text += fmt::format("proxy = {}\n",
                          toml_string(target.proxy.empty() ? "http://127.0.0.1:{{port}}" : target.proxy));
    if (!target.start.empty()) text += fmt::format("start = {}\n", toml_string(target.start));
    if (target.http2) text += "http2 = true\n";
    text += paths_line("proto", target.protos) + paths_line("proto_path", target.proto_paths);
  }
  for (const auto& api : target.apis) {
    if (target.apis.size() > 1 && !apis.contains(api))
      text += fmt::format("[upstream.{}]\napi = {}\n", api, toml_string(api));
  }
  return text;
}

std::vector<std::string> hosts_to_try(const std::vector<std::string>& patterns) {
  auto hosts = patterns;
  for (const Api* api : all_apis()) {
    if (!api->host().empty() && host_fit(patterns, api->host()) == 1) hosts.emplace_back(api->host());
  }
  return hosts;
}

std::vector<std::string> hosts_to_audit(const AuditTarget& target, const std::set<std::string>& reached) {
  constexpr std::size_t most_hosts = 50;
  auto hosts = target.hosts;
  std::erase(hosts, "*");
  for (const auto& name : reached) {
    if (host_fit(target.hosts, name) == 1 && hosts.size() < most_hosts && is_host_pattern(name))
      hosts.push_back(name);
  }
  hosts.emplace_back("*");
  return hosts;
}

}  // namespace brownout
