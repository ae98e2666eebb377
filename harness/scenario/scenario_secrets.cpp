#include "harness/scenario/scenario_secrets.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <ranges>
#include <set>

#include "core/base/strings.hpp"
#include "core/secrets/names.hpp"
#include "harness/process/process.hpp"
#include "mocks/recording/request_secrets.hpp"

namespace brownout {
namespace {

enum class Spelling { as_meant, as_written };

/// The words of a command for the shell, well enough to find its options' values.
std::vector<std::string> shell_words(std::string_view script, Spelling spelling) {
  std::vector<std::string> words(1);
  std::set<std::size_t> expanded;
  char quote = 0;
  for (std::size_t at = 0; at < script.size(); ++at) {
    const char c = script[at];
    const bool is_escape = c == '\\' && quote != '\'' && at + 1 < script.size() && script[at + 1] != '\n';
    const bool is_quote = c == quote || (quote == 0 && (c == '"' || c == '\''));
    if ((is_escape || is_quote) && spelling == Spelling::as_written && !words.back().empty())
      words.back() += c;
    if (is_escape) {
      words.back() += script[++at];
    } else if (is_quote) {
      quote = quote == 0 ? c : '\0';
    } else if (quote != 0 || std::string_view(" \t\n;|()\\").find(c) == std::string_view::npos) {
      words.back() += c;
      // A variable's name is no secret, and its value is learnt from the environment.
      if (c == '$' && quote != '\'') expanded.insert(words.size() - 1);
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  for (const auto index : expanded) words[index].clear();
  for (auto& word : words)
    word.erase(word.find_last_not_of(spelling == Spelling::as_written ? "\"'" : "") + 1);
  return words;
}

bool is_plain_name(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_name_character);
}

/// Database drivers take passwords that a URL could not hold, and forms such as user:password@tcp(host).
void learn_from_connection_string(Secrets& secrets, std::string_view value) {
  if (value.find('@') == std::string_view::npos || value.find_first_of(" ?") != std::string_view::npos)
    return;
  auto user_info = value.substr(0, value.rfind('@'));
  const auto scheme = user_info.find("://");
  if (scheme != std::string_view::npos) user_info.remove_prefix(scheme + 3);
  const auto mark = user_info.find(value.starts_with("jdbc:oracle") ? '/' : ':');
  if (mark != std::string_view::npos && looks_generated(user_info.substr(mark + 1)))
    secrets.learn(user_info.substr(mark + 1));
}

void learn_variable(Secrets& secrets, std::string_view name, std::string_view value) {
  secrets.learn_in(value);
  learn_from_connection_string(secrets, value);
  // The path of a webhook is all that guards it.
  const auto last_segment = value.substr(value.rfind('/') + 1);
  if (lower(name).find("webhook") != std::string::npos && looks_generated(last_segment))
    secrets.learn(last_segment);
  std::error_code ignored;
  const bool names_a_file = value.starts_with('/') && std::filesystem::exists(value, ignored);
  const bool is_ordinary = secrecy_of(name) == Secrecy::possible && is_one_word(value) && value.size() < 10;
  if (names_a_file || is_ordinary || name == "PWD" || value.starts_with("{{") || !is_credential_name(name))
    return;
  secrets.learn(value);
  // As in "Bearer abc" or "user:abc".
  for (const auto part : split(value, value.find(' ') == std::string_view::npos ? ':' : ' ')) {
    if (looks_generated(part)) secrets.learn(part);
  }
  if (iequals(value.substr(0, 6), "Basic ") || iequals(value.substr(0, 7), "Bearer "))
    learn_header(secrets, "Authorization", value);
}

void learn_option(Secrets& secrets, std::string_view option, std::string_view value) {
  const auto colon = value.find(':');
  const auto header = value.substr(0, colon);
  const bool has_colon = colon != std::string_view::npos;
  const bool takes_user =
      option == "-u" || option == "-U" || option == "-a" || option == "--auth" || option.ends_with("-user");
  if (has_colon && takes_user && value.find("://") == std::string_view::npos) {
    secrets.learn(value);
    secrets.learn(value.substr(colon + 1));
    if (looks_generated(header)) secrets.learn(header);
  } else if (has_colon && is_plain_name(header) && is_credential_name(header)) {
    learn_header(secrets, header, trimmed(value.substr(colon + 1)));
  } else if ((option == "-b" || option == "--cookie") && value.find('=') != std::string_view::npos) {
    learn_header(secrets, "Cookie", value);
  } else if (option == "-p" && is_plain_name(value) && looks_generated(value)) {
    secrets.learn(value);
  } else if (option.starts_with('-') && is_plain_name(option) && !value.starts_with('-')) {
    learn_variable(secrets, option, value);
  }
}

/// Options that hold a secret only for some programs, or beside another option.
void learn_by_context(Secrets& secrets, const std::vector<std::string>& words) {
  static constexpr auto password_options =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"sshpass", "-p"},
                                                                    {"mongosh", "-p"},
                                                                    {"mongo", "-p"},
                                                                    {"login", "-p"},
                                                                    {"redis-cli", "-a"},
                                                                    {"sqlcmd", "-P"}});
  std::string_view program;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const auto name = std::string_view(words[at]).substr(words[at].rfind('/') + 1);
    const auto next = at + 1 < words.size() ? std::string_view(words[at + 1]) : "";
    if (name.starts_with("mysql") || name.starts_with("mariadb")) program = "mysql";
    if (std::ranges::count(password_options | std::views::keys, name) > 0) program = name;
    if (program == "mysql" && words[at].starts_with("-p"))
      secrets.learn(std::string_view(words[at]).substr(2));
    if (std::ranges::count(password_options,
                           std::pair<std::string_view, std::string_view>(program, words[at])) > 0) {
      secrets.learn(next);
      program = {};
    }
    for (std::size_t other = 1; words[at] == "--value" && other < words.size(); ++other) {
      if (words[other - 1].starts_with("--") && labels_secret(words[other - 1], words[other], next))
        secrets.learn(next);
    }
  }
}

void learn_from_words(Secrets& secrets, const std::vector<std::string>& words) {
  learn_by_context(secrets, words);
  std::string_view previous;
  for (const std::string_view word : words) {
    secrets.learn_in(word);
    const auto name = word.substr(0, word.find('='));
    if (name != word && is_plain_name(name)) {
      const auto value = word.substr(name.size() + 1);
      if (name.starts_with('-')) learn_option(secrets, name, value);
      // In lower case it is a field of a form.
      if (name == upper(name)) learn_variable(secrets, name, value);
    }
    const bool has_value_attached = word.size() > 2 && word[0] == '-' && word[1] != '-';
    has_value_attached ? learn_option(secrets, word.substr(0, 2), word.substr(2))
                       : learn_option(secrets, previous, word);
    previous = word;
  }
}

void learn_variables(Secrets& secrets, const auto& variables) {
  for (const auto& [name, value] : variables) learn_variable(secrets, name, value);
}

void learn_program(Secrets& secrets, const ProgramSpec& program) {
  learn_variables(secrets, program.env);
  learn_from_command(secrets, program.command.words);
  secrets.learn_in(program.input.value_or(""));
}

}  // namespace

void learn_from_command(Secrets& secrets, const std::vector<std::string>& words) {
  learn_from_words(secrets, words);
  for (const auto& word : words) {
    for (const Spelling spelling : {Spelling::as_meant, Spelling::as_written})
      learn_from_words(secrets, shell_words(word, spelling));
  }
}

Secrets secrets_of(const Scenario& scenario) {
  static const Secrets inherited = [] {
    Secrets found;
    learn_variables(found, inherited_environment());
    return found;
  }();
  Secrets secrets = inherited;
  if (!scenario.world) return secrets;
  for (const ServerSpec& server : scenario.world->servers) learn_program(secrets, server.program);
  if (const ProgramSpec* program = program_of(scenario.world->subject)) learn_program(secrets, *program);
  if (const ServiceSpec* service = scenario.world->service()) {
    learn_variables(secrets, service->headers);
    for (const CallSpec& call : service->calls) {
      learn_variables(secrets, call.headers);
      secrets.learn_in(call.request.target + "\n" + call.body);
    }
    if (service->poll) secrets.learn_in(service->poll->target);
    for (const ProcessSpec& process : service->processes) learn_program(secrets, process.program);
  }
  if (scenario.world->setup) learn_program(secrets, *scenario.world->setup);
  if (scenario.world->observe) learn_program(secrets, *scenario.world->observe);
  for (const auto& check : scenario.checks) {
    learn_from_command(secrets, check.command.words);
    if (check.fallback) learn_from_command(secrets, check.fallback->words);
  }
  return secrets;
}

}  // namespace brownout
