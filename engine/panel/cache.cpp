#include "engine/panel/cache.h"

#include <algorithm>
#include <chrono>
#include <vector>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace liushui {
namespace {

namespace fs = std::filesystem;

// Raise it whenever an entry's layout or meaning changes. Keys also hold the engine's version.
constexpr std::string_view kFormat = "panel-1";
constexpr std::chrono::hours kProtected{1};

Path default_folder() {
  const std::optional<std::string> chosen = environment_variable("LIUSHUI_CACHE");
  return chosen ? Path(*chosen) : user_cache_folder() / "liushui";
}

double capacity() {
  const std::string text = environment_variable("LIUSHUI_CACHE_MB").value_or("10240");
  const std::optional<double> megabytes = parse_number(text);
  if (!megabytes || !(*megabytes >= 0))
    fail("LIUSHUI_CACHE_MB is '", text, "', not a number of megabytes.");
  return *megabytes * kMegabyte;
}

}  // namespace

void Blob::take_bytes(std::span<std::byte> into) {
  if (into.size() > bytes_.size() - taken_) fail("A cache entry is malformed. Delete the cache.");
  std::copy_n(bytes_.data() + taken_, into.size(), into.data());
  taken_ += into.size();
}

Cache::Cache(const Path& folder)
    : folder_(fs::absolute(folder.empty() ? default_folder() : folder) / kFormat) {}

bool Cache::claim(const Hash& key) const {
  const Path path = path_of(key);
  std::error_code error;
  fs::last_write_time(path, fs::file_time_type::clock::now(), error);
  return !error || fs::exists(path, error);
}

void Cache::remove(const Hash& key) const {
  std::error_code ignored;
  fs::remove(path_of(key), ignored);
}

std::optional<Blob> Cache::load(const Hash& key, MemoryBudget& budget) const {
  const std::optional<FileStamp> stamp = claim(key) ? stamp_of(path_of(key)) : std::nullopt;
  if (!stamp) return std::nullopt;
  const std::unique_ptr<File> file = File::open(path_of(key));
  std::uint64_t sum = 0;
  if (!file || !file->read_at(0, std::as_writable_bytes(std::span(&sum, 1)))) return std::nullopt;
  if (stamp->size < sizeof sum || stamp->size > budget.available()) return std::nullopt;
  Blob blob(budget);
  blob.bytes_.resize(stamp->size - sizeof sum);
  if (!file->read_at(sizeof sum, blob.bytes_) || sum != checksum(blob.bytes_, key.low))
    return std::nullopt;
  return blob;
}

void Cache::store(const Hash& key, const Blob& blob) const {
  const std::uint64_t sum = checksum(blob.bytes_, key.low);
  const std::unique_ptr<File> file = File::draft(path_of(key));
  file->write_at(0, std::as_bytes(std::span(&sum, 1)));
  file->write_at(sizeof sum, blob.bytes_);
  file->publish();
}

void Cache::trim() const {
  struct Entry {
    fs::file_time_type used;
    double size;
    Path path;
  };
  const auto recent = fs::file_time_type::clock::now() - kProtected;
  std::vector<Entry> idle;
  double excess = -capacity();
  std::error_code error;
  for (fs::directory_iterator file(folder_, error); !error && file != fs::directory_iterator();
       file.increment(error)) {
    std::error_code gone;
    const Entry entry{file->last_write_time(gone), static_cast<double>(file->file_size(gone)),
                      file->path()};
    if (gone) continue;
    if (entry.path.extension() == ".tmp" && entry.used < recent) {
      fs::remove(entry.path, gone);  // left by a process that was killed
    } else if (entry.path.extension() == ".entry") {
      excess += entry.size;
      if (entry.used < recent) idle.push_back(entry);
    }
  }
  std::ranges::sort(idle, {}, &Entry::used);
  for (auto entry = idle.begin(); entry != idle.end() && excess > 0; ++entry) {
    if (fs::remove(entry->path, error)) excess -= entry->size;
  }
}

}  // namespace liushui
