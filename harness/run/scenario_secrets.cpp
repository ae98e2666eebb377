#include "harness/run/scenario_secrets.hpp"

#include <algorithm>

#include "core/base/strings.hpp"
#include "core/model/credential_names.hpp"
#include "harness/process/process.hpp"
#include "mocks/recording/request_secrets.hpp"

namespace brownout {
namespace {

/// The words of a command for the shell, well enough to find its options' values.
std::vector<std::string> shell_words(std::string_view script) {
  std::vector<std::string> words(1);
  char quote = 0;
  for (const char c : script) {
    if (c == quote || (quote == 0 && (c == '"' || c == '\''))) {
      quote = quote == 0 ? c : '\0';
    } else if (quote != 0 || std::string_view(" \t\n;|()").find(c) == std::string_view::npos) {
      words.back() += c;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  // A variable's name is no secret, and its value is learnt from the environment.
  std::ranges::replace_if(words, [](const auto& word) { return word.find('$') != std::string::npos; }, "");
  return words;
}

void learn_from_options(Secrets& secrets, const std::vector<std::string>& words) {
  std::string_view option;
  for (std::string_view word : words) {
    if (word.size() > 2 && word.starts_with("-u") && word.find("://") == std::string_view::npos)
      option = std::exchange(word, word.substr(2)).substr(0, 2);
    const auto colon = word.find(':');
    const auto header = word.substr(0, colon);
    if (colon != std::string_view::npos && std::ranges::all_of(header, is_name_character) &&
        is_credential_name(header)) {
      learn_header(secrets, header, trimmed(word.substr(colon + 1)));
    } else if ((option == "-u" || option == "--user") && colon != std::string_view::npos) {
      secrets.learn(word);
      secrets.learn(word.substr(colon + 1));
    } else if ((option == "-b" || option == "--cookie") && word.find('=') != std::string_view::npos) {
      learn_header(secrets, "Cookie", word);
    } else if (option.starts_with("--") && !word.starts_with('-') &&
               (is_credential_name(option) || option.ends_with("bearer"))) {
      secrets.learn(word);
    }
    option = word;
  }
}

template <class Variables>
void learn_variables(Secrets& secrets, const Variables& variables) {
  for (const auto& [name, value] : variables) {
    // PWD is a folder in the environment, and a password everywhere else.
    if (name != "PWD" && is_credential_name(name)) secrets.learn(value.substr(value.rfind(' ') + 1));
  }
}

}  // namespace

void learn_from_command(Secrets& secrets, const std::vector<std::string>& words) {
  learn_from_options(secrets, words);
  for (const auto& word : words) learn_from_options(secrets, shell_words(word));
}

Secrets secrets_of(const Scenario& scenario) {
  static const Secrets inherited = [] {
    Secrets found;
    learn_variables(found, inherited_environment());
    return found;
  }();
  Secrets secrets = inherited;
  const auto learn_program = [&](const ProgramSpec& program) {
    learn_variables(secrets, program.env);
    learn_from_command(secrets, program.command.words);
  };
  if (const auto* command = std::get_if<CommandSpec>(&scenario.subject)) learn_program(command->program);
  if (const auto* service = std::get_if<ServiceSpec>(&scenario.subject)) {
    learn_program(service->program);
    learn_variables(secrets, service->headers);
  }
  return secrets;
}

}  // namespace brownout
