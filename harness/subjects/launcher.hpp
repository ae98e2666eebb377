#pragma once

#include <map>
#include <string>

#include "harness/intercept/subject_environment.hpp"
#include "harness/process/process.hpp"
#include "harness/subjects/subject.hpp"

namespace brownout {

/// The variable through which a subject finds this upstream: FLIGHTS_URL for "flights".
std::string url_variable(std::string_view upstream);

/// The value of a placeholder that the subject's own keys may hold.
std::optional<std::string> value_for_subject(const SubjectContext& context, std::size_t lane, int call,
                                             std::string_view name);

/// Turns a program of the scenario into a Launch that finds the run's upstreams, and trusts them. It must
/// outlive that program.
class Launcher {
 public:
  /// A `tool` is `setup` or `observe`. It is the user's own, and is sealed in only where hosts are
  /// intercepted. A `server` is not pointed at the upstreams.
  enum class Role { subject, tool, server };

  explicit Launcher(SubjectContext& context, Role role = Role::subject);

  Launch launch(const ProgramSpec& program, std::size_t lane, int call);

 private:
  void point_at_upstreams(Environment& environment, std::size_t lane);

  Supervision supervision_in(std::size_t lane) const;
  OnPath write_logger() const;

  SubjectContext& context_;
  Role role_;
  bool seals_;
  SubjectEnvironment environment_;
  std::map<std::string, Descriptor> stdio_programs_;  ///< by URL
};

}  // namespace brownout
