#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/bad_input.hpp"
#include "core/base/strings.hpp"
#include "harness/checks/check.hpp"
#include "harness/cli/arguments.hpp"
#include "harness/cli/console.hpp"
#include "mocks/apis/api.hpp"

namespace brownout {
namespace {

constexpr std::string_view shells = "bash zsh fish";

/// The words that an option takes, with spaces between. Empty if it takes any.
std::string words_for(const CommandHelp::Option& option) {
  std::vector<std::string_view> checks;
  for (const Check* check : all_checks()) checks.push_back(check->id);
  const auto joined = [](const auto& words) { return fmt::format("{}", fmt::join(words, " ")); };
  const std::map<std::string_view, std::string> words{{"clock", joined(clock_names)},
                                                      {"api", joined(api_names())},
                                                      {"skip", joined(checks)},
                                                      {"ci", "github gitlab"},
                                                      {"also", "late_commit"}};
  return words.contains(option.name) ? words.at(option.name) : "";
}

bool takes_a_path(const CommandHelp::Option& option) {
  return option.value == "FILE" || option.value == "DIR";
}

/// Without what would end a quoted description in zsh or fish.
std::string plain_summary(std::string summary) {
  std::erase_if(summary,
                [](char c) { return std::string_view("'`[]:\\").find(c) != std::string_view::npos; });
  return summary;
}

std::string bash_script(const std::vector<CommandHelp>& commands) {
  std::string names;
  std::string values;
  std::string options;
  for (const auto& command : commands) {
    names += command.name + " ";
    options += fmt::format("      {}:-*) words='", command.name);
    for (const auto& option : command.options) {
      options += fmt::format("--{} ", option.name);
      if (const auto words = words_for(option); !words.empty())
        values += fmt::format("    {}:--{}) words='{}' ;;\n", command.name, option.name, words);
    }
    options += "' ;;\n";
  }
  return fmt::format(R"(_brownout() {{
  local words='' word current=${{COMP_WORDS[COMP_CWORD]}}
  COMPREPLY=()
  for word in "${{COMP_WORDS[@]:0:COMP_CWORD}}"; do
    [[ $word != -- ]] || return 0
  done
  case ${{COMP_WORDS[1]}}:${{COMP_WORDS[COMP_CWORD - 1]}} in
{}    completion:completion) words='{}' ;;
    *) case ${{COMP_WORDS[1]}}:$current in
{}    esac ;;
  esac
  ((COMP_CWORD > 1)) || words='{}--help --version'
  while read -r word; do COMPREPLY+=("$word"); done < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _brownout brownout
)",
                     values, shells, options, names);
}

std::string zsh_script(const std::vector<CommandHelp>& commands) {
  std::string names;
  std::string cases;
  for (const auto& command : commands) {
    names += fmt::format("    '{}:{}'\n", command.name, plain_summary(command.summary));
    cases += fmt::format("    {}) _arguments -S", command.name);
    for (const auto& option : command.options) {
      const auto words = words_for(option);
      const auto action = !words.empty() ? "(" + words + ")" : takes_a_path(option) ? "_files" : " ";
      cases += fmt::format(" \\\n      '*--{}[{}]{}'", option.name, plain_summary(option.summary),
                           option.value.empty() ? "" : ":value:" + action);
    }
    cases +=
        command.name == "completion" ? fmt::format(" ':shell:({})' ;;\n", shells) : " '*:file:_files' ;;\n";
  }
  return fmt::format(R"(#compdef brownout
_brownout() {{
  local -a subcommands=(
{}  )
  if ((CURRENT == 2)); then
    _describe command subcommands
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}
if [[ $funcstack[1] == _brownout ]]; then _brownout "$@"; else compdef _brownout brownout; fi
)",
                     names, cases);
}

std::string fish_script(const std::vector<CommandHelp>& commands) {
  std::string script =
      fmt::format("complete -c brownout -n '__fish_seen_subcommand_from completion' -xa '{}'\n", shells);
  for (const auto& command : commands) {
    script += fmt::format("complete -c brownout -n __fish_use_subcommand -fa {} -d '{}'\n", command.name,
                          plain_summary(command.summary));
    for (const auto& option : command.options) {
      const auto value = option.value.empty()   ? ""
                         : takes_a_path(option) ? " -r"
                                                : " -xa '" + words_for(option) + "'";
      script += fmt::format("complete -c brownout -n '__fish_seen_subcommand_from {}' -l {}{} -d '{}'\n",
                            command.name, option.name, value, plain_summary(option.summary));
    }
  }
  return script;
}

}  // namespace

ExitCode completion_command(const Arguments& arguments) {
  const std::map<std::string, std::string (*)(const std::vector<CommandHelp>&)> scripts{
      {"bash", bash_script}, {"zsh", zsh_script}, {"fish", fish_script}};
  const auto script = scripts.find(lower(arguments.shell));
  if (script == scripts.end())
    throw BadInput(
        fmt::format(R"(there is no completion for "{}": name bash, zsh or fish)", arguments.shell));
  print(stdout, script->second(command_help()));
  return ExitCode::passed;
}

}  // namespace brownout
