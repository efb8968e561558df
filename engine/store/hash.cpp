#include "engine/store/hash.h"

#define XXH_INLINE_ALL
#include <arrow/vendored/xxhash.h>

namespace liushui {

struct Hasher::State {
  XXH3_state_t xxh;
};

std::string Hash::hex() const {
  std::string text;
  for (const std::uint64_t half : {high, low}) {
    for (int shift = 60; shift >= 0; shift -= 4) text += "0123456789abcdef"[(half >> shift) & 15U];
  }
  return text;
}

Hasher::Hasher() : state_(std::make_unique<State>()) { XXH3_128bits_reset(&state_->xxh); }

Hasher::~Hasher() = default;

Hasher& Hasher::add_bytes(Bytes bytes) {
  XXH3_128bits_update(&state_->xxh, bytes.data(), bytes.size());
  return *this;
}

Hash Hasher::finish() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(&state_->xxh);
  return {hash.high64, hash.low64};
}

std::uint64_t checksum(Bytes bytes, std::uint64_t seed) {
  return XXH3_64bits(bytes.data(), bytes.size()) ^ seed;
}

}  // namespace liushui
