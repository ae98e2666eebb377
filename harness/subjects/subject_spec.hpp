#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "harness/subjects/workflow/spec.hpp"

namespace brownout {

/// A program with its arguments, or one string for `sh -c`.
struct CommandLine {
  std::vector<std::string> words;
  bool shell = false;
};

/// What a command and a service have in common.
struct ProgramSpec {
  CommandLine command;
  Pairs env;
  std::filesystem::path cwd;
  std::optional<std::string> input;
  std::vector<std::string> degraded_when;
  std::string crashed_when;
  bool restart = false;  ///< after a `crash` fault
};

struct CommandSpec {
  ProgramSpec program;
  std::vector<int> rerun_on;  ///< exit codes that mean "run me again"
};

struct ServiceRequest {
  std::string method;
  std::string target;
};

/// A `[[call]]`, or the subject's own `call`, which has no name.
struct CallSpec {
  std::string name;
  ServiceRequest request;
  std::string body;
  bool is_json = false;
  Pairs headers;
  bool is_at_least_once = false;
};

/// A `[process.NAME]`.
struct ProcessSpec {
  std::string name;
  ProgramSpec program;
  int count = 1;
};

struct ServiceSpec {
  ProgramSpec program;
  std::optional<ServiceRequest> ready;
  Duration ready_within = std::chrono::minutes{1};
  std::vector<CallSpec> calls;  ///< together they are one call of the load
  Pairs headers;
  std::optional<ServiceRequest> poll;  ///< how to learn the end of work that goes on after the reply
  std::vector<std::string> succeeded_when;
  std::vector<std::string> failed_when;
  std::optional<bool> parallel;  ///< it shares nothing between runs
  std::vector<ProcessSpec> processes;
};

/// The `start` of an upstream.
struct ServerSpec {
  std::size_t upstream = 0;
  ProgramSpec program;
};

/// A file may describe only upstreams, and get its command from the command line.
using SubjectSpec = std::variant<std::monostate, CommandSpec, ServiceSpec, WorkflowSpec>;

/// Null unless it is a command or a service.
inline const ProgramSpec* program_of(const SubjectSpec& subject) {
  if (const auto* command = std::get_if<CommandSpec>(&subject)) return &command->program;
  const auto* service = std::get_if<ServiceSpec>(&subject);
  return service ? &service->program : nullptr;
}

}  // namespace brownout
