#include "harness/intercept/subject_environment.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "core/base/bad_input.hpp"
#include "core/base/read_file.hpp"
#include "core/base/strings.hpp"
#include "harness/process/descriptor.hpp"
#include "harness/process/process.hpp"
#include "mocks/net/tls.hpp"

namespace brownout {
namespace {

/// A client passes over a file that it cannot read, and so do we.
std::string content_of(const std::string& path) {
  constexpr std::size_t most_bytes = 64 << 20;
  try {
    return read_file(path, most_bytes);
  } catch (const BadInput&) {
    return "";
  }
}

bool is_system_roots(const std::string& file) {
  std::error_code ignored;
  return std::filesystem::equivalent(file, system_roots_file(), ignored);
}

}  // namespace

SubjectEnvironment::SubjectEnvironment(const std::string& authority_pem, Reach reach,
                                       std::filesystem::path folder)
    : variables_(inherited_environment()), folder_(std::move(folder)) {
  if (!authority_pem.empty()) trust(authority_pem, reach);
  reach == Reach::anything ? bypass_proxies() : drop_proxies();
}

std::string SubjectEnvironment::inherited(const std::string& name, const std::string& otherwise) const {
  return variables_.contains(name) ? variables_.at(name) : otherwise;
}

/// In a real file, since PHP cannot open one that is only in memory.
std::string SubjectEnvironment::keep(std::string_view content) const {
  std::string path = folder_ / "trust-XXXXXX";
  const Descriptor file(mkostemp(path.data(), O_CLOEXEC), "a file for the subject's certificates");
  if (write(file.number(), content.data(), content.size()) != std::ssize(content))
    throw std::system_error(errno, std::generic_category(),
                            "cannot write the subject's certificates to TMPDIR");
  return path;
}

void SubjectEnvironment::trust(const std::string& authority_pem, Reach reach) {
  // The public roots take a client longer to load than a short run takes.
  const auto needed = [&](const std::string& file) {
    return reach == Reach::only_loopback && is_system_roots(file) ? "" : file;
  };
  const std::string roots = inherited("SSL_CERT_FILE", system_roots_file());
  // Each of these replaces a client's roots, so its file has those too. Node's and Deno's are in addition to
  // their own.
  Pairs files{{"NODE_EXTRA_CA_CERTS", inherited("NODE_EXTRA_CA_CERTS")},
              {"DENO_CERT", inherited("DENO_CERT")}};
  for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "AWS_CA_BUNDLE",
                           "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"})
    files.emplace_back(name, inherited(name, roots));
  std::map<std::string, std::string> bundles;
  for (const auto& [name, file] : files) {
    std::string& bundle = bundles[needed(file)];
    if (bundle.empty()) bundle = keep(authority_pem + content_of(needed(file)));
    variables_[name] = bundle;
  }
  if (reach != Reach::anything) trust_in_java_and_wget(authority_pem + content_of(needed(roots)));
}

void SubjectEnvironment::trust_in_java_and_wget(const std::string& roots) {
  const std::string own_settings = content_of(inherited("WGETRC", inherited("HOME") + "/.wgetrc"));
  variables_["WGETRC"] = keep(
      fmt::format("{}\nca_certificate = {}\nuse_proxy = off\n", own_settings, inherited("SSL_CERT_FILE")));
  variables_["JAVA_TOOL_OPTIONS"] = trimmed(fmt::format(
      "{} -Djavax.net.ssl.trustStore={} -Djavax.net.ssl.trustStoreType=PKCS12 -Dhttp.nonProxyHosts=*",
      inherited("JAVA_TOOL_OPTIONS"), keep(java_trust_store(roots))));
}

/// A company's proxy cannot reach a mock on this machine's loopback.
void SubjectEnvironment::bypass_proxies() {
  const auto names_proxy = [](const auto& variable) {
    const auto name = lower(variable.first);
    return name == "http_proxy" || name == "https_proxy" || name == "all_proxy";
  };
  if (std::ranges::none_of(variables_, names_proxy)) return;
  std::string hosts = variables_["no_proxy"].empty() ? variables_["NO_PROXY"] : variables_["no_proxy"];
  if (hosts != "*") hosts += hosts.empty() ? "127.0.0.1" : ",127.0.0.1";
  variables_["no_proxy"] = variables_["NO_PROXY"] = hosts;
}

/// A proxy on loopback would take the subject past the mocks to the real hosts.
void SubjectEnvironment::drop_proxies() {
  std::erase_if(variables_, [](const auto& variable) {
    const auto name = lower(variable.first);
    return name.ends_with("http_proxy") || name.ends_with("https_proxy") || name == "all_proxy" ||
           name == "grpc_proxy" || name == "npm_config_proxy";
  });
  // For those that a tool's own settings name.
  variables_["no_proxy"] = variables_["NO_PROXY"] = "*";
  // gRPC's own resolver takes no answer from another address than it asked.
  variables_["GRPC_DNS_RESOLVER"] = "native";
}

}  // namespace brownout
