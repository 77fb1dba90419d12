#pragma once

#include <algorithm>
#include <cstddef>
#include <list>
#include <unordered_map>

namespace texelrt {

/// Keeps the most recently used values, up to a count.
template <class Key, class Value, class Hasher = std::hash<Key>>
class LruCache {
 public:
  explicit LruCache(size_t capacity) : capacity_(capacity) {}

  Value* find(const Key& key) {
    const auto found = entries_.find(key);
    if (found == entries_.end()) return nullptr;
    order_.splice(order_.begin(), order_, found->second.second);
    return &found->second.first;
  }

  /// Raises the capacity to at least `capacity`.
  void reserve(size_t capacity) { capacity_ = std::max(capacity_, capacity); }

  /// `key` must not be present. Evicts the least recently used value if the cache is full.
  Value& insert(Key key, Value value) {
    if (entries_.size() == capacity_) {
      entries_.erase(entries_.find(*order_.back()));
      order_.pop_back();
    }
    auto& [storedKey, entry] = *entries_.try_emplace(std::move(key), std::move(value), order_.end()).first;
    entry.second = order_.insert(order_.begin(), &storedKey);
    return entry.first;
  }

 private:
  using Order = std::list<const Key*>;

  size_t capacity_;
  Order order_;
  std::unordered_map<Key, std::pair<Value, typename Order::iterator>, Hasher> entries_;
};

}  // namespace texelrt
