#pragma once

#include <chrono>
#include <map>
#include <set>
#include <span>

#include "core/base/clock.hpp"
#include "harness/scenario/plan.hpp"
#include "harness/scenario/world.hpp"

namespace brownout {

/// Follows what a subject still does after its calls, to tell when its work is over and what is chatter.
class QuietWatch {
 public:
  /// A `brief` one only waits for `load.settle` of quiet. The reference may be null.
  QuietWatch(const World& world, const Plan& plan, const Reference* reference, const std::vector<Call>& calls,
             const Clock& clock, bool is_brief);

  /// Takes in what is new, and gives the moment at which to look again. Nothing once the run may end.
  std::optional<Duration> look(const Run& run);
  /// The subject has been started again.
  void begin_anew() { note_news(clock_.now(), clock_.skipped()); }
  /// What went on to the end, and what the reference knows.
  std::vector<Beat> chatter() const;

 private:
  struct Rhythm {
    Beat beat;
    Duration latest{};
    int rounds = 0;
    bool may_be_idle = true;
  };
  struct Patience {
    Duration quiet;
    Duration in_real_time;
  };

  void take_in(const Run& run);
  bool is_news(const Exchange& exchange);
  bool is_at_work(const Exchange& open) const;
  void note_news(Duration at, Duration skipped);
  bool lacks_effects(const Run& run) const;
  Patience patience(const Run& run) const;

  const World& world_;
  const Plan& plan_;
  const Reference* reference_;
  const Clock& clock_;
  bool is_brief_;
  bool claims_success_;
  Duration began_ = clock_.now();
  Duration skipped_at_first_ = clock_.skipped();
  Duration last_news_ = began_;
  Duration skipped_at_news_ = skipped_at_first_;
  std::size_t news_ = 0;
  std::size_t taken_in_ = 0;
  std::vector<int> open_;
  std::set<int> failed_chains_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, Rhythm> rhythms_;  ///< by shape and answer
  std::vector<Beat> waits_;  ///< blocking reads that have no answer yet
};

/// Those that only read a database, as chatter.
std::vector<Beat> reads_among(std::span<const Exchange> exchanges);

}  // namespace brownout
