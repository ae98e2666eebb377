#include <fmt/format.h>

#include "core/base/placeholders.hpp"
#include "harness/scenario/sections/sections.hpp"

namespace brownout {
namespace {

constexpr std::string_view free_port_mark = "{{port}}";

std::string with_variables(Table& table, std::string_view key, const std::string& text, Escaping place) {
  const auto value_of = [&](std::string_view name) -> std::optional<std::string> {
    if (!name.starts_with("env.")) return std::nullopt;
    const std::string variable(name.substr(4));
    if (const char* value = std::getenv(variable.c_str())) return value;
    table.report_error(key, fmt::format("the variable {} is not set", variable),
                       "set it before brownout starts");
    return std::nullopt;
  };
  return expand(text, value_of, place);
}

void read_proxy(Table& table, UpstreamSpec& upstream) {
  const auto written = table.text("proxy");
  if (!written) return;
  std::string url = with_variables(table, "proxy", *written, Escaping::text);
  if (url.find("{{env.") != std::string::npos) return;
  const auto mark = url.find(fmt::format(":{}", free_port_mark));
  if (mark != std::string::npos && !table.has("start"))
    return table.report_error("proxy", "nothing listens on {{port}}",
                              "add `start`, the command that starts the server");
  if (mark != std::string::npos) url.replace(mark + 1, free_port_mark.size(), "1");
  upstream.proxy = parse_origin(url);
  upstream.tcp_server = parse_tcp_address(url);
  if (!upstream.is_real()) {
    return table.report_error(
        "proxy", "`proxy` is not the URL of a server",
        R"(write one like "https://api.example.com", "http://127.0.0.1:8080/base" or "tcp://127.0.0.1:5432", with no user name or query)");
  }
  if (mark != std::string::npos) (upstream.proxy ? upstream.proxy->address : *upstream.tcp_server).port = 0;
}

void refuse_keys_of_other_protocol(Table& table, const UpstreamSpec& upstream) {
  if (upstream.optional && !upstream.tcp_server)
    table.report_error("optional", "`optional` is for a tcp:// upstream", "put it on the routes of this one");
  const char* of_http = upstream.tls                           ? "tls"
                        : upstream.api                         ? "api"
                        : upstream.grpc                        ? "proto"
                        : upstream.http2 == Http2Offer::always ? "http2"
                                                               : nullptr;
  if (upstream.tcp_server && of_http)
    table.report_error(of_http, "a tcp:// upstream passes bytes on as they are", "leave this key out");
}

std::optional<ProgramSpec> read_start(Table& table, UpstreamSpec& upstream) {
  static const Placeholders allowed{"port", "state", "env."};
  table.allow(&allowed);
  auto command = read_command(table, "start");
  if (!command) return std::nullopt;
  for (auto& word : command->words)
    word = with_variables(table, "start", word, command->shell ? Escaping::shell : Escaping::text);
  if (!table.has("proxy"))
    table.report_error("start", "nothing says where this server listens",
                       R"(add proxy = "http://127.0.0.1:{{port}}")");
  if (!upstream.is_real()) return std::nullopt;
  if (upstream.server().host != "127.0.0.1" && upstream.server().host != "localhost")
    table.report_error("proxy", "a server that brownout starts is on this machine",
                       "write 127.0.0.1 for its host");
  upstream.is_started = true;
  return ProgramSpec{.command = std::move(*command), .cwd = table.find("start")->resolve("")};
}

}  // namespace

std::optional<ProgramSpec> read_real_server(Table& table, UpstreamSpec& upstream) {
  read_proxy(table, upstream);
  upstream.optional = table.flag("optional").value_or(false);
  if (upstream.is_real() || !table.has("proxy")) refuse_keys_of_other_protocol(table, upstream);
  return read_start(table, upstream);
}

}  // namespace brownout
