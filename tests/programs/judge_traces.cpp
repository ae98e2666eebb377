// Judges the traces on standard input again. Prints a line for each: what the checks said then, and now.

#include <iostream>

#include <boost/json.hpp>

#include "harness/run/stored_traces.hpp"

namespace {

boost::json::object as_json(const std::map<std::string, brownout::Status>& statuses) {
  boost::json::object object;
  for (const auto& [check, status] : statuses) object[check] = name_of(status);
  return object;
}

}  // namespace

int main() try {
  std::ios::sync_with_stdio(false);
  brownout::TraceJudge judge;
  for (std::string line; std::getline(std::cin, line);) {
    auto trace = brownout::read_trace(line);
    boost::json::object judged{{"name", trace.name}, {"then", as_json(trace.statuses)}};
    judged["now"] = as_json(judge.judge_again(std::move(trace)));
    std::cout << judged << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
