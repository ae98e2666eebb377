#pragma once

#include <utility>

namespace brownout::resilience {

/// What a callable does on the other side. It decides what may follow an attempt whose fate is unknown.
enum class Effect { read, keyed_write, unkeyed_write };

/// A callable and its effect. Policies, steps, providers and tools take nothing else.
template <class Callable>
struct Operation {
  Effect effect;
  Callable callable;
};

template <class Callable>
Operation(Effect, Callable) -> Operation<Callable>;

/// It changes nothing, so it may be repeated, hedged and replaced.
template <class Callable>
Operation<Callable> read(Callable callable) {
  return {Effect::read, std::move(callable)};
}

/// It takes effect once, however often it is made under `attempt.key()`: the other side honours that key, or
/// the write is idempotent. It may be repeated and hedged, but not replaced while it may stand.
template <class Callable>
Operation<Callable> keyed_write(Callable callable) {
  return {Effect::keyed_write, std::move(callable)};
}

/// Each time may take effect, so it is repeated or replaced only if it certainly had none.
template <class Callable>
Operation<Callable> unkeyed_write(Callable callable) {
  return {Effect::unkeyed_write, std::move(callable)};
}

}  // namespace brownout::resilience
