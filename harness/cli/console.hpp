#pragma once

#include <cstdio>
#include <string>
#include <string_view>
#include <system_error>

#include "harness/run/suite.hpp"
#include "reports/terminal.hpp"

namespace brownout {

/// Writes at once. A reader that has gone away is no reason to lose the reports.
void print(std::FILE* stream, std::string_view text);

/// Why something that was printed there is lost, for any other cause than that.
std::error_code standard_output_error();

/// Says at once, on standard error, what holds for many runs. Any thread may call it.
void announce_note(const std::string& text);

/// Shows results as they come: with colour and a live line on a terminal, and as plain lines otherwise.
class Console final : public Progress {
 public:
  explicit Console(std::FILE* stream = stdout);
  ~Console();

  /// Makes room for the names of these scenarios or results.
  template <class Named>
  void fit(const std::vector<Named>& all) {
    for (const auto& one : all) fit_name(one.name);
  }

  /// Passes are only counted, and the summary keeps to one screen.
  void be_brief();

  void judged(const ScenarioResult& result) override;
  void status(const std::string& text) override;
  /// Whole lines.
  void say(std::string_view text);
  const TerminalStyle& style() const { return style_; }

 private:
  void fit_name(const std::string& name);

  std::FILE* stream_;
  TerminalStyle style_;
  std::chrono::steady_clock::time_point last_status_ = std::chrono::steady_clock::now();
  bool live_line_ = false;
  ToldNotes told_;
};

}  // namespace brownout
