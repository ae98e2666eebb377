#pragma once

#include <memory>

namespace brownout::resilience::detail {

/// What a builder has built. A call keeps a copy, which is cheap, so the builder need not outlive it.
template <class T>
class CopyOnWrite {
 public:
  CopyOnWrite() = default;
  // No moves, so that it is never empty.
  CopyOnWrite(const CopyOnWrite&) = default;
  CopyOnWrite& operator=(const CopyOnWrite&) = default;

  const T& operator*() const { return *value_; }
  const T* operator->() const { return value_.get(); }

  T& edit() {
    if (value_.use_count() > 1) value_ = std::make_shared<T>(*value_);
    return *value_;
  }

 private:
  std::shared_ptr<T> value_ = std::make_shared<T>();
};

}  // namespace brownout::resilience::detail
