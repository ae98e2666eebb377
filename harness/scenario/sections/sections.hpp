#pragma once

#include <map>
#include <optional>
#include <string>

#include "harness/scenario/load.hpp"
#include "harness/scenario/scenario.hpp"
#include "harness/scenario/toml/table.hpp"

// The readers of a scenario's parts. Each takes the file's top table, and they run in this order.
namespace brownout {

/// The names that one part of a file may use for what another defines.
class Names {
 public:
  explicit Names(const MockSpec& mocks);

  /// A route, or a whole upstream.
  struct Target {
    std::size_t upstream = 0;
    std::optional<std::size_t> route;
  };

  /// These report a name that is unknown.
  std::optional<Target> target(Table& table, std::string_view name, const Span& where) const;
  std::optional<std::size_t> route(Table& table, const Node& name) const;
  std::optional<std::size_t> route(Table& table, std::string_view key) const;

  /// {{NAME.url}}, {{NAME.host}}, {{NAME.port}}, {{call}} and {{unique}}.
  const Placeholders& placeholders() const { return placeholders_; }
  /// Those, with what a reply may take from its request.
  Placeholders in_reply(const std::vector<std::string>& parameters) const;

 private:
  std::map<std::string, Target, std::less<>> targets_;
  Placeholders placeholders_{"call", "unique"};
};

bool is_name(std::string_view text);
/// The entries of a table whose keys are names, such as `route`.
void each_named(Table& parent, const Node* table, std::string_view label,
                const std::function<void(const Node&)>& visit);

void read_upstreams(Table& top, const LoadOptions& options, World& world);
/// `proxy` and `start`.
std::optional<ProgramSpec> read_real_server(Table& table, UpstreamSpec& upstream);
void read_route(Table& table, RouteSpec& route, const UpstreamSpec& upstream, const Names& names);
void read_replies(Table& table, RouteSpec& route);
std::vector<FaultRule> read_faults(Table& top, const MockSpec& mocks, const Names& names);
std::optional<WorkflowSpec> read_workflow(Table& top, MockSpec& mocks, const Names& names);
void read_subject(Table& top, const Names& names, const LoadOptions& options, Scenario& scenario,
                  World& world);
/// `table` is [subject]. Its [[call]] and [process] tables are in `top`.
ServiceSpec read_service(Table& top, Table& table, ProgramSpec program, const Placeholders& allowed);
/// One text or a list, without those that are empty.
std::vector<std::string> read_sought_texts(Table& table, std::string_view key);
/// `files`, once the programs are known.
void read_files(const Table& top, Table& subject, const Overrides& overrides, World& world);
void read_expectations(Table& top, const Names& names, Scenario& scenario);
/// Only [expect], without the user's checks.
void read_expect(Table& top, const Names& names, Scenario& scenario);

std::optional<CommandLine> read_command(Table& table, std::string_view key);
/// `retry` and `breaker`, which `[policy]` and `[expect]` spell alike.
ExpectedRetry read_retry(Table& retry);
ExpectedBreaker read_breaker(Table& breaker);
std::optional<std::vector<std::string>> read_retried_errors(Table& retry);

}  // namespace brownout
