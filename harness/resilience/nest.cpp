#include <brownout/resilience/detail/nest.hpp>

namespace brownout::resilience::detail {

Nest::Nest(Effect effect, Course course, Enclosure outer)
    : effect_(effect),
      course_(course),
      outer_(std::move(outer)),
      tree_(outer_.nest ? outer_.nest->tree_ : std::make_shared<Tree>()) {}

bool Nest::begin_write(const Enclosure& enclosure, Effect write) {
  Writes added = one(write);
  const std::lock_guard lock(enclosure.nest->tree_->mutex);
  for (const Enclosure* around = &enclosure; around->nest; around = &around->nest->outer_) {
    const Nest& nest = *around->nest;
    const bool is_taken =
        nest.doubted_ || (nest.would_repeat(nest.writes_) && nest.writer_ != around->attempt);
    if (is_taken && nest.would_repeat(added)) return false;
    added = nest.from_outside(added);
  }
  added = one(write);
  for (const Enclosure* around = &enclosure; around->nest; around = &around->nest->outer_) {
    Nest& nest = *around->nest;
    nest.writes_.keyed += added.keyed;
    nest.writes_.unkeyed += added.unkeyed;
    if (nest.would_repeat(added)) nest.writer_ = around->attempt;
    added = nest.from_outside(added);
  }
  return true;
}

void Nest::take_back(const Enclosure& enclosure, Effect write) {
  const std::lock_guard lock(enclosure.nest->tree_->mutex);
  subtract(enclosure.nest.get(), one(write));
}

void Nest::undone() {
  const std::lock_guard lock(tree_->mutex);
  subtract(this, writes_);
}

void Nest::subtract(Nest* innermost, Writes writes) {
  for (Nest* nest = innermost; nest; nest = nest->outer_.nest.get()) {
    nest->writes_.keyed -= writes.keyed;
    nest->writes_.unkeyed -= writes.unkeyed;
    writes = nest->from_outside(writes);
  }
}

bool Nest::has_writes() const {
  const std::lock_guard lock(tree_->mutex);
  return writes_.keyed + writes_.unkeyed > 0;
}

bool Nest::forbids_repeat() const {
  const std::lock_guard lock(tree_->mutex);
  return would_repeat(writes_);
}

std::shared_ptr<Nest> enclose(Context& context, Effect effect, Course course) {
  Enclosure& enclosure = context.inherited.enclosure;
  enclosure = {std::make_shared<Nest>(effect, course, enclosure), 1};
  return enclosure.nest;
}

const std::string& SharedByAttempts::key() {
  if (effect_ != Effect::keyed_write || !context_.key.empty()) return context_.key;
  const std::lock_guard lock(mutex_);
  if (!fresh_key_) fresh_key_ = std::make_unique<std::string>(new_key(context_.random));
  return *fresh_key_;
}

std::shared_ptr<Nest> SharedByAttempts::nest() {
  const std::lock_guard lock(mutex_);
  if (!nest_) nest_ = std::make_shared<Nest>(effect_, Course::fixed, context_.inherited.enclosure);
  return nest_;
}

const Nest* SharedByAttempts::made_nest() const {
  const std::lock_guard lock(mutex_);
  return nest_.get();
}

}  // namespace brownout::resilience::detail
