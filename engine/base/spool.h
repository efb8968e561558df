#pragma once

#include <algorithm>
#include <cstdint>
#include <future>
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

  /// From now on, collects up to `bytes` at a time and writes them on another thread.
  void write_behind(std::size_t bytes, MemoryBudget& budget);
  /// Waits until everything is in the file, and returns to writing at once.
  void flush();

  /// Appends the bytes, and returns the offset at which they start.
  std::uint64_t append(Bytes bytes);
  /// Reads part of what one call appended.
  void read(std::uint64_t offset, std::span<std::byte> into) const;
  std::uint64_t size() const { return size_; }

 private:
  struct WriteBehind {
    Scratch<std::byte> filling;
    Scratch<std::byte> writing;
    std::size_t filled = 0;
    /// This member is last, so that the write is waited for before the buffers are freed.
    std::shared_future<void> written{};
  };

  File& file();
  void start_write();

  Path folder_;
  std::unique_ptr<File> file_;
  std::uint64_t size_ = 0;
  std::unique_ptr<WriteBehind> behind_;
};

/// A list of records that keeps only its newest block in memory. Logs may share a spool.
template <class Record>
class RecordLog {
  static_assert(std::is_trivially_copyable_v<Record>);

 public:
  RecordLog(Spool& spool, MemoryBudget& budget, std::size_t block_bytes)
      : spool_(spool),
        block_size_(block_bytes / sizeof(Record)),
        tail_(block_size_, budget),
        blocks_(&budget) {}

  void push_back(const Record& record) {
    spill_if_full();
    tail_.data()[in_tail_++] = record;
  }

  void append(std::span<const Record> records) {
    while (!records.empty()) {
      spill_if_full();
      const std::size_t count = std::min(records.size(), block_size_ - in_tail_);
      std::copy_n(records.data(), count, tail_.data() + in_tail_);
      in_tail_ += count;
      records = records.subspan(count);
    }
  }

  std::size_t size() const { return (blocks_.size() * block_size_) + in_tail_; }

  /// Copies the records from `first` on. The copy does not count toward the budget.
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
  void spill_if_full() {
    if (in_tail_ < block_size_) return;
    blocks_.push_back(spool_.append(std::as_bytes(tail_.span())));
    in_tail_ = 0;
  }

  Spool& spool_;
  std::size_t block_size_;
  Scratch<Record> tail_;
  std::size_t in_tail_ = 0;
  Buffer<std::uint64_t> blocks_;
};

}  // namespace liushui
