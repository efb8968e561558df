#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include "engine/base/file.h"
#include "engine/base/memory.h"

namespace liushui {

/// Append-only bytes in a scratch file, which is made on first use. One thread appends.
class Spool {
 public:
  explicit Spool(Path folder) : folder_(std::move(folder)) {}

  /// Returns where the bytes start.
  std::uint64_t append(Bytes bytes);
  void read(std::uint64_t offset, std::span<std::byte> into) const;
  std::uint64_t size() const { return size_; }

 private:
  Path folder_;
  std::unique_ptr<File> file_;
  std::uint64_t size_ = 0;
};

/// A list of records that keeps only its newest block in memory. Logs may share a spool.
template <class Record>
class RecordLog {
  static_assert(std::is_trivially_copyable_v<Record>);

 public:
  RecordLog(Spool& spool, MemoryBudget& budget, std::size_t block_bytes)
      : spool_(spool), block_size_(block_bytes / sizeof(Record)), tail_(&budget), blocks_(&budget) {
    tail_.reserve(block_size_);
  }

  void push_back(const Record& record) {
    if (tail_.size() == block_size_) {
      blocks_.push_back(spool_.append(std::as_bytes(std::span(tail_))));
      tail_.clear();
    }
    tail_.push_back(record);
  }

  std::size_t size() const { return (blocks_.size() * block_size_) + tail_.size(); }

  /// The records from `first` on. They are the caller's, and outside the budget.
  std::vector<Record> read(std::size_t first = 0) const {
    std::vector<Record> records(size() - std::min(first, size()));
    for (std::span<Record> rest(records); !rest.empty();) {
      const std::size_t block = first / block_size_;
      const std::size_t skipped = first % block_size_;
      const std::span<Record> part = rest.first(std::min(rest.size(), block_size_ - skipped));
      if (block < blocks_.size()) {
        spool_.read(blocks_[block] + (skipped * sizeof(Record)), std::as_writable_bytes(part));
      } else {
        std::copy_n(tail_.data() + skipped, part.size(), part.data());
      }
      first += part.size();
      rest = rest.subspan(part.size());
    }
    return records;
  }

 private:
  Spool& spool_;
  std::size_t block_size_;
  Buffer<Record> tail_;
  Buffer<std::uint64_t> blocks_;
};

}  // namespace liushui
