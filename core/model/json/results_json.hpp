#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "core/model/results.hpp"

// results.json, in both directions. docs/reference.md describes the format.
namespace brownout {

inline constexpr int results_format = 1;

/// Always valid UTF-8: a byte that is not becomes U+FFFD.
std::string render_json(const Results& results);

/// The same text, handed to `sink` in pieces so that it is never in memory whole.
void stream_json(const Results& results, const std::function<void(std::string_view)>& sink);

/// One element of `scenarios`, which is what a user's check reads.
std::string render_history_json(const ScenarioResult& scenario);

/// Names the cause and the place, but not the file: "damaged at line 3, scenarios[0].verdict: …".
class BadResults : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws BadResults if `text` is empty, damaged, not a results file, or of a newer format.
Results read_results(std::string_view text);

}  // namespace brownout
