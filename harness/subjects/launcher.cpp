#include "harness/subjects/launcher.hpp"

#include <algorithm>

#include "core/base/bad_input.hpp"
#include "core/base/placeholders.hpp"
#include "core/base/read_file.hpp"
#include "core/base/strings.hpp"
#include "mocks/apis/api.hpp"

namespace brownout {
namespace {

/// A client passes over a file of roots that it cannot read, and so do we.
std::string roots_in(const std::string& path) {
  constexpr std::size_t most_bytes = 64 << 20;
  try {
    return read_file(path, most_bytes);
  } catch (const BadInput&) {
    return "";
  }
}

void point_sdk(Environment& environment, const Api& api, const std::string& url) {
  const auto variables = api.variables();
  environment[std::string(variables.base_url)] = url + std::string(variables.base_path);
  environment[std::string(variables.key)] = "brownout-dummy-key";
  for (const auto other : variables.other_keys) environment.erase(std::string(other));
}

}  // namespace

std::string url_variable(std::string_view upstream) {
  std::string name = upper(upstream);
  std::ranges::replace(name, '-', '_');
  std::ranges::replace(name, ' ', '_');
  return name + "_URL";
}

Launcher::Launcher(SubjectContext& context) : context_(context) {
  if (context.authority) trust_authority();
  bypass_proxies();
}

void Launcher::trust_authority() {
  const auto inherited = [&](const char* name, const std::string& otherwise) {
    return environment_.contains(name) ? environment_[name] : otherwise;
  };
  const std::string roots = inherited("SSL_CERT_FILE", system_roots_file());
  // Each of these replaces a client's roots, so its file has those too. Node's is in addition to its own.
  const Pairs variables{{"SSL_CERT_FILE", roots},
                        {"CURL_CA_BUNDLE", inherited("CURL_CA_BUNDLE", roots)},
                        {"REQUESTS_CA_BUNDLE", inherited("REQUESTS_CA_BUNDLE", roots)},
                        {"NODE_EXTRA_CA_CERTS", inherited("NODE_EXTRA_CA_CERTS", "")}};
  for (const auto& [name, file] : variables) {
    if (!bundles_.contains(file))
      bundles_.emplace(file, memory_file(context_.authority->certificate_pem() + roots_in(file)));
    environment_[name] = bundles_.at(file).path();
  }
}

/// A company's proxy cannot reach a mock on this machine's loopback.
void Launcher::bypass_proxies() {
  const auto names_proxy = [](const auto& variable) {
    const auto name = lower(variable.first);
    return name == "http_proxy" || name == "https_proxy" || name == "all_proxy";
  };
  if (std::ranges::none_of(environment_, names_proxy)) return;
  std::string hosts = environment_["no_proxy"].empty() ? environment_["NO_PROXY"] : environment_["no_proxy"];
  if (hosts != "*") hosts += hosts.empty() ? "127.0.0.1" : ",127.0.0.1";
  environment_["no_proxy"] = environment_["NO_PROXY"] = hosts;
}

void Launcher::point_at_upstreams(Environment& environment, std::size_t lane) const {
  const auto& upstreams = context_.mocks.upstreams;
  for (std::size_t i = 0; i < upstreams.size(); ++i) {
    const auto url = context_.upstreams.url(lane, i);
    if (upstreams.size() == 1) environment["UPSTREAM_URL"] = url;
    environment[url_variable(upstreams[i].name)] = url;
    for (const auto& variable : upstreams[i].variables) environment[variable] = url;
    if (upstreams[i].api) point_sdk(environment, *upstreams[i].api, url);
  }
}

Launch Launcher::launch(const ProgramSpec& program, std::size_t lane, int call) const {
  const Lookup lookup = [&](std::string_view name) { return context_.upstreams.value_of(lane, call, name); };
  Launch launch{.environment = environment_,
                .directory = program.cwd,
                .input = expand(program.input.value_or(""), lookup),
                .search_texts = context_.search_texts};
  point_at_upstreams(launch.environment, lane);
  if (!program.cwd.empty())
    launch.environment["PWD"] = std::filesystem::absolute(program.cwd).lexically_normal();
  for (const auto& [name, value] : program.env) launch.environment[name] = expand(value, lookup);
  if (program.command.shell) launch.arguments = {"sh", "-c"};
  for (const auto& word : program.command.words) {
    launch.arguments.push_back(
        expand(word, lookup, program.command.shell ? Escaping::shell : Escaping::text));
  }
  launch.search_texts.push_back(program.degraded_when);
  launch.search_texts.push_back(program.crashed_when);
  return launch;
}

}  // namespace brownout
