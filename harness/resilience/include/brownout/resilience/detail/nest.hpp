#pragma once

#include <memory>
#include <mutex>
#include <string>

#include <brownout/resilience/context.hpp>
#include <brownout/resilience/detail/undone_keys.hpp>
#include <brownout/resilience/error.hpp>
#include <brownout/resilience/operation.hpp>

namespace brownout::resilience::detail {

/// Whether a call that failed may have left a write, so that nothing may be done in its place.
inline bool may_stand(Effect effect, const Error& error) {
  return error.unrepeatable || (error.maybe_applied && effect != Effect::read);
}

/// Whether the work has alternatives, as a provider or a step with a stand-in has. Another attempt may then
/// choose another, whose key is not the same, so to the calls around it all its writes are unkeyed.
enum class Course { fixed, chosen };

/// The writes of the calls that are nested in one call, at any depth. An error cannot carry these: a write
/// may be followed by another failure, or be under way when a hedge is due. Any thread may use it.
class Nest {
 public:
  Nest(Effect effect, Course course, Enclosure outer);

  /// Counts a write in every call around it. False if another attempt of one of them has made a write that
  /// this one would repeat.
  static bool begin_write(const Enclosure& enclosure, Effect write);
  /// The write certainly had no effect.
  static void take_back(const Enclosure& enclosure, Effect write);

  /// All its writes have been undone.
  void undone();
  /// An earlier start of the program may have made its writes.
  void doubt() { doubted_ = true; }

  bool has_writes() const;
  /// Whether another attempt would apply one of them again.
  bool forbids_repeat() const;
  /// The same for the whole tree of calls.
  UndoneKeys& undone_keys() const { return tree_->undone_keys; }

 private:
  struct Tree {
    std::mutex mutex;
    UndoneKeys undone_keys;
  };
  struct Writes {
    int keyed = 0;
    int unkeyed = 0;
  };

  static Writes one(Effect write) { return {write == Effect::keyed_write, write == Effect::unkeyed_write}; }
  static void subtract(Nest* innermost, Writes writes);
  Writes from_outside(Writes writes) const {
    return course_ == Course::fixed ? writes : Writes{0, writes.keyed + writes.unkeyed};
  }
  /// Only a keyed write gives the same keys to all its attempts.
  bool would_repeat(Writes writes) const {
    return writes.unkeyed > 0 || (writes.keyed > 0 && effect_ != Effect::keyed_write);
  }

  Effect effect_;
  Course course_;
  Enclosure outer_;
  std::shared_ptr<Tree> tree_;
  Writes writes_;
  int writer_ = 0;  ///< the attempt whose writes forbid a repeat
  bool doubted_ = false;
};

/// Puts a nest between the context and the calls around it, for work that may be undone or replaced.
std::shared_ptr<Nest> enclose(Context& context, Effect effect, Course course);

/// What the attempts of one call share. Few calls need it, so it is made on demand.
class SharedByAttempts {
 public:
  SharedByAttempts(Effect effect, const Context& context) : effect_(effect), context_(context) {}

  Effect effect() const { return effect_; }
  /// The context's, or for a keyed write that has none, a fresh one.
  const std::string& key();
  std::shared_ptr<Nest> nest();
  /// Null if no attempt has asked for it.
  const Nest* made_nest() const;

 private:
  Effect effect_;
  const Context& context_;
  mutable std::mutex mutex_;  ///< hedged attempts may ask at once
  std::unique_ptr<std::string> fresh_key_;
  std::shared_ptr<Nest> nest_;
};

}  // namespace brownout::resilience::detail
