#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <vector>

#include "harness/subjects/subject_spec.hpp"
#include "mocks/spec.hpp"

namespace brownout {

/// What every run of a scenario starts from: the mocks, the programs and the files. It is never edited.
struct World {
  MockSpec mocks;
  SubjectSpec subject;
  std::optional<ProgramSpec> setup;
  std::optional<ProgramSpec> observe;
  std::vector<ServerSpec> servers;
  bool shares_files = false;
  std::vector<std::filesystem::path> private_folders;  ///< besides HOME and TMPDIR
  bool is_searched = false;  ///< by `audit` or `explore`, in many runs of brownout's choosing
  bool allows_remote_writes = true;

  /// The subject reaches only the upstreams, loopback and `allow_hosts`.
  bool is_sealed() const {
    return mocks.intercepts() || (is_searched && std::ranges::count(mocks.allow_hosts, "*") == 0);
  }
  bool has_real_server() const { return std::ranges::any_of(mocks.upstreams, &UpstreamSpec::is_real); }
  bool has_external_server() const {
    return std::ranges::any_of(mocks.upstreams, &UpstreamSpec::is_external);
  }
  bool has_programs() const { return program_of(subject) || setup || observe || !servers.empty(); }
  /// No run has a lasting effect, so one may be ended halfway.
  bool leaves_nothing() const { return !shares_files && !has_external_server(); }
  bool is_service() const { return std::holds_alternative<ServiceSpec>(subject); }
  const ServiceSpec* service() const { return std::get_if<ServiceSpec>(&subject); }
  bool has_processes() const { return service() && !service()->processes.empty(); }
  /// Its calls can meet faults, so it needs no upstream.
  bool has_named_calls() const { return service() && !service()->calls.front().name.empty(); }
  /// Work may wait somewhere outside the service's own memory.
  bool has_store() const {
    return has_processes() || std::ranges::any_of(mocks.upstreams, [](const UpstreamSpec& one) {
             return one.tcp_server.has_value();
           });
  }
  bool is_workflow() const { return std::holds_alternative<WorkflowSpec>(subject); }
  bool restarts() const { return program_of(subject) && program_of(subject)->restart; }
  bool has_fixed_port() const {
    return std::ranges::any_of(mocks.upstreams,
                               [](const UpstreamSpec& upstream) { return upstream.port != 0; });
  }
};

}  // namespace brownout
