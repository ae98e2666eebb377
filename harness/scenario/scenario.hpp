#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/model/expectations.hpp"
#include "core/model/results.hpp"
#include "harness/scenario/plan.hpp"
#include "harness/scenario/world.hpp"

namespace brownout {

struct Node;

/// A `[[check]]`: the user's own judge.
struct UserCheck {
  std::string id;
  Dimension dimension = Dimension::recovery;
  CommandLine command;
  std::optional<CommandLine> fallback;
  Duration timeout = std::chrono::seconds{30};
  std::filesystem::path cwd;
};

/// When the subject is also run with no fault.
enum class ReferenceUse { on_doubt, always, never };

/// A scenario file with its includes, checked.
struct Scenario {
  std::string name;
  std::string file;
  std::string description;
  std::vector<std::string> tags;
  std::uint64_t source_digest = 0;  ///< of its files, wherever they are checked out
  std::shared_ptr<const World> world;
  Plan plan;
  int repeat = 1;
  ReferenceUse reference = ReferenceUse::on_doubt;
  std::optional<AimedAt> aimed_at;

  Expectations expect;
  std::shared_ptr<const Node> expect_table;  ///< as it was written, for `serve` to lay other keys over
  std::vector<UserCheck> checks;
  std::function<bool(const History&)> wants_more_runs;  ///< beyond those that its checks ask for

  Plan plan_for(int run) const {
    Plan own = plan;
    own.name = name;
    own.run = run;
    own.runs = repeat;
    own.search_texts = expect.output_contains;
    own.search_texts.insert(own.search_texts.end(), expect.output_lacks.begin(), expect.output_lacks.end());
    own.within = expect.within;
    return own;
  }
  /// An external server keeps what each run writes, so only the user's own word allows one more.
  bool may_run_again() const { return reference == ReferenceUse::always || !world->has_external_server(); }
  bool may_have_reference() const { return reference != ReferenceUse::never && may_run_again(); }
};

}  // namespace brownout
