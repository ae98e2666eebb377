#pragma once

#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include <boost/json.hpp>
#include <fmt/format.h>
#include <gmock/gmock.h>

namespace brownout::workflow_test {

namespace json = boost::json;

inline std::string read_file(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

inline std::string library_scenario(const std::string& name) {
  return read_file(std::filesystem::path(LIBRARY_SCENARIOS) / (name + ".toml"));
}

/// Scenario files in a temporary folder, beside the library's shared ones, for the real program to run.
class Suite {
 public:
  Suite() {
    std::string pattern = std::filesystem::temp_directory_path() / "brownout-workflows-XXXXXX";
    if (!mkdtemp(pattern.data())) throw std::system_error(errno, std::generic_category(), pattern);
    folder_ = pattern;
    for (const char* shared : {"_item", "_trip"}) write(shared, library_scenario(shared));
  }
  Suite(const Suite&) = delete;
  Suite& operator=(const Suite&) = delete;
  ~Suite() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  void add(const std::string& text) { write(fmt::format("{:06}", ++added_), text); }

  /// The `scenarios` of results.json, in the order in which they were added.
  json::array run(const std::string& options = "") const {
    const std::string command = fmt::format("cd '{}' && '{}' run . --out out {} >printed 2>&1",
                                            folder_.string(), BROWNOUT_PROGRAM, options);
    const int status = std::system(command.c_str());
    const std::string printed = read_file(folder_ / "printed");
    // A sanitizer also exits with 1.
    if (!WIFEXITED(status) || WEXITSTATUS(status) > 1 || printed.find("Sanitizer") != std::string::npos) {
      throw std::runtime_error(printed);
    }
    return json::parse(read_file(folder_ / "out" / "results.json")).at("scenarios").as_array();
  }

 private:
  void write(const std::string& name, const std::string& text) const {
    std::ofstream(folder_ / (name + ".toml")) << text;
  }

  std::filesystem::path folder_;
  int added_ = 0;
};

inline json::value result_of(const std::string& scenario, const std::string& options = "") {
  Suite suite;
  suite.add(scenario);
  return suite.run(options).at(0);
}

inline const json::array& all(const json::value& scenario, const char* part) {
  return scenario.at("runs").at(0).at(part).as_array();
}

inline std::string text_of(const json::value& value) {
  return value.is_string() ? std::string(value.get_string()) : serialize(value);
}

/// One member of each of the first run's calls, exchanges or effects.
inline std::vector<std::string> column(const json::value& scenario, const char* part, const char* member) {
  std::vector<std::string> values;
  for (const json::value& row : all(scenario, part)) values.push_back(text_of(row.at(member)));
  return values;
}

/// "id: message" for each check that failed.
inline std::vector<std::string> failures(const json::value& scenario) {
  std::vector<std::string> found;
  for (const json::value& check : scenario.at("checks").as_array()) {
    if (check.at("status") == "fail")
      found.push_back(text_of(check.at("id")) + ": " + text_of(check.at("message")));
  }
  return found;
}

}  // namespace brownout::workflow_test
