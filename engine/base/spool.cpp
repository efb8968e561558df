#include "engine/base/spool.h"

#include "engine/base/error.h"

namespace liushui {

std::uint64_t Spool::append(Bytes bytes) {
  if (bytes.empty()) return size_;
  if (!file_) file_ = File::scratch(folder_);
  file_->write_at(size_, bytes);
  return std::exchange(size_, size_ + bytes.size());
}

void Spool::read(std::uint64_t offset, std::span<std::byte> into) const {
  if (!into.empty() && !file_->read_at(offset, into)) {
    fail("Cannot read back a scratch file in ", display(folder_), ". Check that disk.");
  }
}

}  // namespace liushui
