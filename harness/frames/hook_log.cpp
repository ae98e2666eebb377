#include "harness/frames/hook_log.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <span>

#include <boost/algorithm/string/split.hpp>
#include <fmt/format.h>

namespace brownout {

std::span<const std::pair<std::string_view, std::string_view>> stack_hooks();

namespace {

constexpr const char* log_variable = "BROWNOUT_HOOK_LOG";

void prepend(std::string& list, const std::string& item, char separator) {
  list = list.empty() ? item : item + separator + list;
}

}  // namespace

HookLog::HookLog(std::filesystem::path folder) : folder_(std::move(folder)) {
  std::filesystem::create_directories(folder_);
  for (const auto& [name, text] : stack_hooks()) std::ofstream(folder_ / name) << text;
  for (const auto* module : {"socket.py", "ssl.py", "asyncio.py", "concurrent.py"})
    std::filesystem::copy_file(folder_ / "python_hook.py", folder_ / module);
}

void HookLog::add_hooks_to(Environment& environment) const {
  environment[log_variable] = log_;
  prepend(environment["PYTHONPATH"], folder_, ':');
  prepend(environment["NODE_OPTIONS"],
          fmt::format(R"(--enable-source-maps --require "{}")", (folder_ / "node_hook.cjs").string()), ' ');
}

std::string HookLog::mark() const { return fmt::format("{}={}", log_variable, log_.string()); }

void HookLog::read_on() {
  std::ifstream file(log_);
  file.seekg(read_);
  // A last line without its end is still being written.
  for (std::string line; std::getline(file, line) && !file.eof(); read_ += std::ssize(line) + 1) {
    std::vector<std::string> fields;
    boost::split(fields, line, [](char c) { return c == '\t'; });
    Stack stack;
    for (std::size_t at = 1; at + 2 < fields.size(); at += 3)
      stack.push_back(
          {fields[at], static_cast<int>(std::strtol(fields[at + 1].c_str(), nullptr, 10)), fields[at + 2]});
    auto& stacks = untaken_[fields.front()];
    if (stacks.empty() || stacks.back() != stack) stacks.push_back(std::move(stack));
  }
}

std::optional<Stack> HookLog::take(const Exchange& exchange, std::uint16_t client_port) {
  read_on();
  auto noted =
      untaken_.extract(exchange.query.empty() ? exchange.path : exchange.path + "?" + exchange.query);
  if (!noted) noted = untaken_.extract(std::to_string(client_port));
  if (!noted) return std::nullopt;
  std::vector<Stack>& stacks = noted.mapped();
  // An event loop sends the rest of a long body by itself.
  std::erase(stacks, Stack{});
  // On HTTP/2 several requests may have been sent since the last one came.
  const bool is_clear = !stacks.empty() &&
                        (!exchange.stream || std::ranges::count(stacks, stacks.back()) == std::ssize(stacks));
  return is_clear ? std::move(stacks.back()) : Stack{};
}

}  // namespace brownout
