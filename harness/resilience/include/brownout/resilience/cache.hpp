#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include <brownout/resilience/clock.hpp>

namespace brownout::resilience {

/// The last good answer for each key, for a Fallback. When it is full the oldest answer goes.
template <class T>
class Cache {
 public:
  struct Hit {
    T value;
    Duration age;
  };

  explicit Cache(std::size_t capacity = 1024) : capacity_(capacity) {
    if (capacity == 0) throw std::invalid_argument("cache.capacity must be at least 1");
  }

  void put(const std::string& key, T value, Moment now) {
    const std::lock_guard lock(mutex_);
    oldest_first_.push_back({key, std::move(value), now});
    const auto newest = std::prev(oldest_first_.end());
    if (const auto [place, fresh] = index_.try_emplace(key, newest); !fresh) {
      oldest_first_.erase(std::exchange(place->second, newest));
    }
    if (index_.size() <= capacity_) return;
    index_.erase(oldest_first_.front().key);
    oldest_first_.pop_front();
  }

  std::optional<Hit> get(const std::string& key, Duration max_age, Moment now) const {
    const std::lock_guard lock(mutex_);
    const auto place = index_.find(key);
    if (place == index_.end() || now - place->second->stored > max_age) return std::nullopt;
    return Hit{place->second->value, now - place->second->stored};
  }

  void erase(const std::string& key) {
    const std::lock_guard lock(mutex_);
    if (const auto entry = index_.extract(key)) oldest_first_.erase(entry.mapped());
  }

 private:
  struct Entry {
    std::string key;
    T value;
    Moment stored;
  };

  std::size_t capacity_;
  mutable std::mutex mutex_;
  std::list<Entry> oldest_first_;
  std::map<std::string, typename std::list<Entry>::iterator> index_;
};

}  // namespace brownout::resilience
