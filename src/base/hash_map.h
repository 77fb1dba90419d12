// Open-addressing hash tables. Compiling creates and destroys thousands of small ones, and with std::unordered_map most
// of its time goes into allocating nodes. Inserting invalidates references to the values.
#pragma once

#include <tsl/robin_map.h>
#include <tsl/robin_set.h>

#include "base/hash.h"

namespace texelrt {

/// The last argument stores each key's hash beside it, which avoids most comparisons of keys.
template <class Key, class Value, class Equal = std::equal_to<Key>>
using HashMap = tsl::robin_map<Key, Value, MemberHash, Equal, std::allocator<std::pair<Key, Value>>, true>;
template <class Key, class Equal = std::equal_to<Key>>
using HashSet = tsl::robin_set<Key, MemberHash, Equal, std::allocator<Key>, true>;

/// A table that is expected to fill starts with this many buckets.
inline constexpr size_t kInitialBucketCount = 64;

/// Null if `map` does not have `key`.
template <class Map>
const Map::mapped_type* findValue(const Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

}  // namespace texelrt
