#include "engine/base/spool.h"

#include "engine/base/error.h"

namespace liushui {

File& Spool::file() {
  if (!file_) file_ = File::scratch(folder_);
  return *file_;
}

void Spool::write_behind(std::size_t bytes, MemoryBudget& budget) {
  behind_ = std::make_unique<WriteBehind>(WriteBehind{{bytes, budget}, {bytes, budget}});
}

void Spool::start_write() {
  WriteBehind& behind = *behind_;
  if (behind.written.valid()) behind.written.get();
  if (behind.filled == 0) return;
  std::swap(behind.writing, behind.filling);
  const Bytes bytes = behind.writing.span().first(std::exchange(behind.filled, 0));
  behind.written =
      std::async(std::launch::async, &File::write_at, &file(), size_ - bytes.size(), bytes);
}

void Spool::flush() {
  if (!behind_) return;
  start_write();
  if (behind_->written.valid()) behind_->written.get();
  behind_.reset();
}

std::uint64_t Spool::append(Bytes bytes) {
  const std::size_t room = behind_ ? behind_->filling.span().size() : 0;
  if (behind_ && bytes.size() > room - behind_->filled) start_write();
  if (behind_ && bytes.size() <= room) {
    std::ranges::copy(bytes, behind_->filling.data() + behind_->filled);
    behind_->filled += bytes.size();
  } else if (!bytes.empty()) {
    file().write_at(size_, bytes);
  }
  return std::exchange(size_, size_ + bytes.size());
}

void Spool::read(std::uint64_t offset, std::span<std::byte> into) const {
  if (behind_) {
    // What one call appended lies wholly in the file or wholly in the buffer.
    const std::uint64_t in_file = size_ - behind_->filled;
    if (offset >= in_file) {
      std::copy_n(behind_->filling.data() + (offset - in_file), into.size(), into.data());
      return;
    }
    if (behind_->written.valid()) behind_->written.get();
  }
  if (!into.empty() && !file_->read_at(offset, into)) {
    fail("Cannot read back a scratch file in ", display(folder_), ". Check that disk.");
  }
}

}  // namespace liushui
