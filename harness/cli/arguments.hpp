#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "harness/gate/gate.hpp"
#include "harness/run/selection.hpp"
#include "harness/run/suite.hpp"
#include "harness/search/audit/audit.hpp"
#include "harness/search/search.hpp"

namespace brownout {

enum class ExitCode { passed = 0, gate_failed = 1, bad_input = 2, own_failure = 3, interrupted = 130 };

/// The command line. Each subcommand reads only its own part.
struct Arguments {
  ExitCode (*subcommand)(const Arguments&) = nullptr;
  std::vector<std::string> paths;
  std::optional<CommandLine> command;  ///< what follows `--`
  std::string out = "brownout-report";
  int jobs = 1;
  Overrides overrides;
  Selection selection;
  std::vector<Threshold> thresholds;
  bool only_defects = false;
  std::optional<int> token_growth;
  std::string baseline;
  std::string save_baseline;
  std::string accepted;
  std::string save_accepted;
  bool complete = false;
  bool verbose = false;
  std::string again_in;  ///< the folder of the run that this one repeats

  // audit
  AuditTarget audit;

  // explore
  SearchLimits search;

  // serve
  std::string host = "127.0.0.1";
  bool quiet = false;

  // record and import
  std::map<std::string, Origin> stand_ins;
  std::string source;
  bool force = false;

  // init
  std::string ci;

  // completion
  std::string shell;
};

struct CommandHelp {
  struct Option {
    std::string name;  ///< without its dashes
    std::string summary;
    std::string value;  ///< such as "FILE"; empty if it takes none
  };

  std::string name;
  std::string summary;
  std::vector<Option> options;
};

std::vector<CommandHelp> command_help();

/// An exit code if there is nothing more to do, as after --help. Throws BadInput.
std::variant<Arguments, ExitCode> parse_arguments(std::vector<std::string> words);

ExitCode run_command(const Arguments& arguments);
ExitCode audit_command(const Arguments& arguments);
ExitCode explore_command(const Arguments& arguments);
ExitCode serve_command(const Arguments& arguments);
ExitCode record_command(const Arguments& arguments);
ExitCode import_command(const Arguments& arguments);
ExitCode report_command(const Arguments& arguments);
ExitCode list_command(const Arguments& arguments);
ExitCode validate_command(const Arguments& arguments);
ExitCode schema_command(const Arguments& arguments);
ExitCode init_command(const Arguments& arguments);
ExitCode completion_command(const Arguments& arguments);

}  // namespace brownout
