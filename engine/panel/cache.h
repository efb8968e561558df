#pragma once

#include <cstring>
#include <optional>
#include <span>

#include "engine/base/file.h"
#include "engine/base/memory.h"
#include "engine/store/hash.h"

namespace liushui {

/// Several arrays, one after another: the contents of a small cache entry.
class Blob {
 public:
  explicit Blob(MemoryBudget& budget) : bytes_(&budget) {}

  template <class T>
  void put(std::span<const T> items) {
    const std::uint64_t count = items.size();
    bytes_.reserve(bytes_.size() + sizeof count + items.size_bytes());
    for (const Bytes part : {Bytes(std::as_bytes(std::span(&count, 1))), std::as_bytes(items)}) {
      bytes_.insert(bytes_.end(), part.begin(), part.end());
    }
  }

  /// Takes arrays in the order they were put.
  template <class T>
  Buffer<T> take() {
    std::uint64_t count = 0;
    take_bytes(std::as_writable_bytes(std::span(&count, 1)));
    Buffer<T> items(count, bytes_.get_allocator());
    take_bytes(std::as_writable_bytes(std::span(items)));
    return items;
  }

 private:
  friend class Cache;
  void take_bytes(std::span<std::byte> into);

  Buffer<std::byte> bytes_;
  std::size_t taken_ = 0;
};

/// A folder of entries named by their lineage. Entries are written atomically and never change, so
/// threads and processes can share it. Any entry may vanish at any time; its user makes it again.
class Cache {
 public:
  /// An empty `folder` means $LIUSHUI_CACHE, else the user's cache folder.
  explicit Cache(const Path& folder);

  /// Where entries and scratch files are.
  const Path& folder() const { return folder_; }
  Path path_of(const Hash& key) const { return folder_ / (key.hex() + ".entry"); }

  /// Whether the entry exists. Claiming it protects it from eviction for an hour.
  bool claim(const Hash& key) const;
  void remove(const Hash& key) const;
  /// Empty if the entry is missing or damaged.
  std::optional<Blob> load(const Hash& key, MemoryBudget& budget) const;
  void store(const Hash& key, const Blob& blob) const;

  /// Evicts the longest unused entries until the rest fit $LIUSHUI_CACHE_MB (default 10240).
  void trim() const;

 private:
  Path folder_;
};

}  // namespace liushui
