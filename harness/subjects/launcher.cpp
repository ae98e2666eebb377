#include "harness/subjects/launcher.hpp"

#include <algorithm>

#include "core/base/placeholders.hpp"
#include "core/base/strings.hpp"
#include "harness/subjects/mcp_stdio.hpp"
#include "mocks/apis/api.hpp"

namespace brownout {
namespace {

Reach reach_of(const MockSpec& mocks, bool is_sealed) {
  if (!is_sealed) return Reach::anything;
  return mocks.allow_hosts.empty() ? Reach::only_loopback : Reach::allowed_hosts;
}

void unset_variables_of(const Api& api, Environment& environment) {
  for (const auto name : api.variables("").unset) {
    std::erase_if(environment, [name](const auto& variable) {
      return name.ends_with('*') ? variable.first.starts_with(name.substr(0, name.size() - 1))
                                 : variable.first == name;
    });
  }
}

std::string variable_of(std::string_view upstream, std::string_view part) {
  std::string name = upper(upstream);
  std::ranges::replace(name, '-', '_');
  std::ranges::replace(name, ' ', '_');
  return name.append("_").append(upper(part));
}

}  // namespace

std::string url_variable(std::string_view upstream) { return variable_of(upstream, "url"); }

std::optional<std::string> value_for_subject(const SubjectContext& context, std::size_t lane, int call,
                                             std::string_view name) {
  return name == "state" ? context.files->state().string() : context.upstreams.value_of(lane, call, name);
}

Launcher::Launcher(SubjectContext& context, Role role)
    : context_(context),
      role_(role),
      seals_(role == Role::tool ? context.mocks.intercepts() : context.is_sealed),
      environment_(context.authority ? context.authority->certificate_pem() : "",
                   reach_of(context.mocks, seals_), context.files->scratch()) {}

void Launcher::point_at_upstreams(Environment& environment, std::size_t lane) {
  const auto& upstreams = context_.mocks.upstreams;
  for (const UpstreamSpec& upstream : upstreams) {
    if (upstream.api) unset_variables_of(*upstream.api, environment);
  }
  for (std::size_t i = 0; i < upstreams.size(); ++i) {
    const auto url = context_.upstreams.url(lane, i);
    if (upstreams.size() == 1) environment["UPSTREAM_URL"] = url;
    environment[url_variable(upstreams[i].name)] = url;
    for (const std::string part : {"host", "port"}) {
      const auto value = context_.upstreams.value_of(lane, 0, upstreams[i].name + "." + part).value();
      environment[variable_of(upstreams[i].name, part)] = value;
      if (upstreams.size() == 1) environment[variable_of("upstream", part)] = value;
    }
    for (const auto& variable : upstreams[i].variables) environment[variable] = url;
    for (const auto& [name, value] : upstreams[i].api ? upstreams[i].api->variables(url).set : Pairs{})
      environment[name] = value;
    if (!serves_stdio(upstreams[i])) continue;
    auto program = stdio_programs_.find(url);
    if (program == stdio_programs_.end()) program = stdio_programs_.emplace(url, stdio_program(url)).first;
    environment[variable_of(upstreams[i].name, "command")] = program->second.path();
    if (upstreams.size() == 1) environment["UPSTREAM_COMMAND"] = program->second.path();
  }
}

Supervision Launcher::supervision_in(std::size_t lane) const {
  Interceptor* interceptor = context_.interceptor;
  if (!interceptor || (role_ != Role::subject && !seals_)) return {};
  std::vector<std::uint16_t> ports(context_.mocks.upstreams.size());
  for (std::size_t i = 0; i < ports.size(); ++i) ports[i] = context_.upstreams.port(lane, i);
  return {.redirect = role_ != Role::subject ? interceptor->redirect_helper_to(std::move(ports))
                      : seals_               ? interceptor->redirect_to(std::move(ports))
                                             : interceptor->divert_servers_to(std::move(ports)),
          .seals = seals_};
}

OnPath Launcher::write_logger() const {
  RunFiles& files = *context_.files;
  WriteLog* log = role_ == Role::server && context_.logs_writes_of_servers    ? &files.writes_of_servers
                  : role_ == Role::subject && context_.logs_writes_of_subject ? &files.writes_of_subject
                                                                              : nullptr;
  if (!log || !files.has_view()) return nullptr;
  return [log, &clock = context_.clock](const std::filesystem::path& path) { log->add(path, clock.now()); };
}

Launch Launcher::launch(const ProgramSpec& program, std::size_t lane, int call) {
  const Lookup lookup = [&](std::string_view name) { return value_for_subject(context_, lane, call, name); };
  Launch launch{.environment = environment_.variables(),
                .directory = program.cwd,
                .input = expand(program.input.value_or(""), lookup),
                .search_texts = context_.search_texts};
  if (role_ != Role::server) point_at_upstreams(launch.environment, lane);
  launch.environment["STATE_DIR"] = context_.files->state();
  launch.supervision = supervision_in(lane);
  launch.supervision.before_write = write_logger();
  launch.is_server = role_ == Role::server;
  if (!program.cwd.empty())
    launch.environment["PWD"] = std::filesystem::absolute(program.cwd).lexically_normal();
  for (const auto& [name, value] : program.env) launch.environment[name] = expand(value, lookup);
  if (program.command.shell) launch.arguments = {"sh", "-c"};
  for (const auto& word : program.command.words) {
    launch.arguments.push_back(
        expand(word, lookup, program.command.shell ? Escaping::shell : Escaping::text));
  }
  launch.search_texts.insert(launch.search_texts.end(), program.degraded_when.begin(),
                             program.degraded_when.end());
  launch.search_texts.push_back(program.crashed_when);
  if (role_ == Role::subject && context_.instrument) context_.instrument(launch);
  context_.files->admit(launch);
  return launch;
}

}  // namespace brownout
