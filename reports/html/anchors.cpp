#include "reports/html/anchors.hpp"

#include <cctype>
#include <filesystem>

#include <fmt/format.h>

#include "core/base/random.hpp"
#include "core/base/strings.hpp"
#include "reports/overview.hpp"

namespace brownout::html {
namespace {

std::string anchor_for(const std::string& name, const std::string& file) {
  constexpr std::size_t longest_slug = 32;
  std::string slug;
  for (const char c : lower(name.substr(0, longest_slug)) + "-") {
    const bool is_plain = std::isalnum(static_cast<unsigned char>(c)) != 0;
    if (is_plain || (!slug.empty() && slug.back() != '-')) slug += is_plain ? c : '-';
  }
  return slug + token(mix(digest(name), digest(std::filesystem::path(file).lexically_normal().string())))
                    .substr(0, 6);
}

}  // namespace

Anchors::Anchors(const Results& results) : shared_(shared_names(results)) {
  for (const ScenarioResult& scenario : results.scenarios) {
    const std::string id = anchor_for(scenario.name, scenario.file);
    // Merged results may hold one scenario for several commands.
    ids_.push_back(taken_.insert(id).second ? id : fmt::format("{}-{}", id, ids_.size()));
  }
}

std::string Anchors::of(const Change& change) const {
  const std::string id = anchor_for(change.scenario, change.file);
  return taken_.contains(id) ? id : "";
}

}  // namespace brownout::html
