#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/model/expectations.hpp"
#include "core/model/results.hpp"
#include "harness/clocks/run_clock.hpp"
#include "harness/subjects/subject_spec.hpp"
#include "mocks/spec.hpp"

namespace brownout {

struct Node;

struct LoadSpec {
  int calls = 1;
  int concurrency = 1;
  Duration every{};
  Duration settle{};
};

/// A `[[check]]`: the user's own judge.
struct UserCheck {
  std::string id;
  Dimension dimension = Dimension::recovery;
  CommandLine command;
  std::optional<CommandLine> fallback;
  Duration timeout = std::chrono::seconds{30};
  std::filesystem::path cwd;
};

/// When the subject is also run with no fault.
enum class ReferenceUse { on_doubt, always, never };

/// A scenario file with its includes, checked.
struct Scenario {
  std::string name;
  std::string file;
  std::string description;
  std::vector<std::string> tags;
  std::uint64_t source_digest = 0;  ///< of its files, wherever they are checked out
  std::uint64_t seed = 0;
  int repeat = 1;
  ClockKind clock = ClockKind::automatic;
  std::optional<Duration> time_limit;
  bool patient = false;       ///< a call that is still retrying at its limit gets more time
  bool starts_later = false;  ///< the subject starts at another time of day
  ReferenceUse reference = ReferenceUse::on_doubt;
  std::optional<AimedAt> aimed_at;
  /// Set if the requests of a call race each other, so that each has to draw its faults by what it says.
  std::shared_ptr<const Reference> draws_by_request;
  MockSpec mocks;
  SubjectSpec subject;
  std::optional<ProgramSpec> setup;
  std::optional<ProgramSpec> observe;
  LoadSpec load;
  Expectations expect;
  std::shared_ptr<const Node> expect_table;  ///< as it was written, for `serve` to lay other keys over
  std::vector<UserCheck> checks;

  bool has_fixed_port() const {
    return std::ranges::any_of(mocks.upstreams,
                               [](const UpstreamSpec& upstream) { return upstream.port != 0; });
  }
  /// All of a run's calls reach an upstream through the same port.
  bool has_shared_ports() const { return std::holds_alternative<ServiceSpec>(subject) || has_fixed_port(); }
  /// Its writes are real.
  bool has_proxy() const { return std::ranges::any_of(mocks.upstreams, &UpstreamSpec::is_real); }
  bool restarts() const { return program_of(subject) && program_of(subject)->restart; }
  /// Behind a proxy each run makes real writes, so only the user's own word allows one more.
  bool may_run_again() const {
    return reference == ReferenceUse::always || (reference == ReferenceUse::on_doubt && !has_proxy());
  }
  bool is_parallel() const {
    const auto* service = std::get_if<ServiceSpec>(&subject);
    return service && service->parallel;
  }
  /// It may share a port, a database or a file with another run.
  bool runs_alone() const {
    const auto is_database = [](const UpstreamSpec& upstream) { return upstream.tcp_server.has_value(); };
    if (is_parallel()) return has_fixed_port();
    return setup || observe || has_shared_ports() || std::ranges::any_of(mocks.upstreams, is_database);
  }
};

}  // namespace brownout
