#include <limits>
#include <map>
#include <mutex>

#include <brownout/resilience/reflect.hpp>
#include <fmt/format.h>

#include "require.hpp"

namespace brownout::resilience {
namespace {

std::string in_words(const Guidance& guidance) {
  std::string text = fmt::format("The tool \"{}\" failed.\nError ({}): {}\n", guidance.tool,
                                 guidance.error.type, guidance.error.message);
  if (!guidance.arguments.empty()) text += fmt::format("Arguments: {}\n", guidance.arguments);
  if (guidance.exhausted()) {
    return text + fmt::format(
                      "Its {} retries are used up. Stop calling this tool: find another way, or tell the "
                      "user what could not be done.",
                      guidance.retries);
  }
  return text + fmt::format(
                    "This is retry {} of {}. Do not repeat the same call: work out from the error what was "
                    "wrong, then change the arguments.",
                    guidance.failure, guidance.retries);
}

}  // namespace

struct Reflector::Counts {
  std::mutex mutex;
  std::map<std::string, int> failures;
};

Reflector::Reflector(ReflectOptions options) : options_(options), counts_(std::make_shared<Counts>()) {
  detail::require(options.retries >= 0, "reflect.retries must not be negative");
}

Reflector Reflector::for_invocation() const {
  return options_.scope == ReflectScope::global ? *this : Reflector(options_);
}

Guidance Reflector::failed(const std::string& tool, std::string arguments, Error error) const {
  Guidance guidance{.tool = tool,
                    .arguments = std::move(arguments),
                    .error = std::move(error),
                    .retries = options_.retries};
  {
    const std::lock_guard lock(counts_->mutex);
    int& failures = counts_->failures[tool];
    if (failures < std::numeric_limits<int>::max()) ++failures;
    guidance.failure = failures;
  }
  guidance.text = in_words(guidance);
  return guidance;
}

void Reflector::succeeded(const std::string& tool) const {
  const std::lock_guard lock(counts_->mutex);
  counts_->failures.erase(tool);
}

}  // namespace brownout::resilience
