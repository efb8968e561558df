#include "engine/base/file.h"

#include <cerrno>
#include <cstdlib>
#include <random>
#include <system_error>
#include <utility>

#ifndef _WIN32
#include <sys/stat.h>
#endif

#include "engine/base/error.h"

namespace liushui {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to_write(const Path& folder, const std::string& cause) {
  fail("Cannot write in ", display(folder), ": ", cause,
       ". Free some space there, or choose another folder with cache_dir or LIUSHUI_CACHE.");
}

std::string last_system_error() { return std::generic_category().message(errno); }

}  // namespace

std::string display(const Path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

Path user_cache_folder() {
#if defined(_WIN32)
  if (const auto local = environment_variable("LOCALAPPDATA")) return *local;
#elif defined(__APPLE__)
  if (const auto home = environment_variable("HOME")) return Path(*home) / "Library" / "Caches";
#else
  if (const auto cache = environment_variable("XDG_CACHE_HOME")) return *cache;
  if (const auto home = environment_variable("HOME")) return Path(*home) / ".cache";
#endif
  return fs::temp_directory_path();
}

std::optional<FileStamp> stamp_of(const Path& path) {
#ifdef _WIN32
  std::error_code error;
  const fs::directory_entry entry(path, error);
  if (error || !entry.is_regular_file()) return std::nullopt;
  return FileStamp{entry.file_size(), 0, entry.last_write_time().time_since_epoch().count(), 0};
#else
  struct stat info{};
  if (::stat(path.c_str(), &info) != 0 || !S_ISREG(info.st_mode)) return std::nullopt;
#ifdef __APPLE__
  const auto [modified, changed] = std::pair(info.st_mtimespec, info.st_ctimespec);
#else
  const auto [modified, changed] = std::pair(info.st_mtim, info.st_ctim);
#endif
  const auto nanoseconds = [](timespec time) {
    return (time.tv_sec * 1'000'000'000) + time.tv_nsec;
  };
  return FileStamp{static_cast<std::uint64_t>(info.st_size), info.st_ino, nanoseconds(modified),
                   nanoseconds(changed)};
#endif
}

File::File(Path path, std::ios::openmode mode) : path_(std::move(path)) {
  stream_.pubsetbuf(nullptr, 0);
  stream_.open(path_, mode | std::ios::binary);
}

File::~File() {
  stream_.close();
  std::error_code ignored;
  if (temporary_) fs::remove(path_, ignored);
}

std::unique_ptr<File> File::open(const Path& path) {
  std::unique_ptr<File> file(new File(path, std::ios::in));
  return file->stream_.is_open() ? std::move(file) : nullptr;
}

std::unique_ptr<File> File::create(const Path& folder) {
  // Someone may be deleting the cache at this very moment, so a missing folder is made again.
  constexpr int kMostTries = 5;
  std::random_device random;
  for (int tries = 1;; ++tries) {
    std::error_code error;
    fs::create_directories(folder, error);
    const Path path = folder / concat(random(), '-', random(), ".tmp");
    std::unique_ptr<File> file(new File(path, std::ios::in | std::ios::out | std::ios::trunc));
    file->temporary_ = file->stream_.is_open();
    if (file->temporary_) return file;
    if (tries == kMostTries) fail_to_write(folder, error ? error.message() : last_system_error());
  }
}

std::unique_ptr<File> File::scratch(const Path& folder) {
  std::unique_ptr<File> file = create(folder);
  std::error_code still_open;
  file->temporary_ = !fs::remove(file->path_, still_open);
  return file;
}

std::unique_ptr<File> File::draft(const Path& destination) {
  std::unique_ptr<File> file = create(destination.parent_path());
  file->destination_ = destination;
  return file;
}

bool File::read_at(std::uint64_t offset, std::span<std::byte> into) {
  const std::scoped_lock lock(mutex_);
  const auto size = static_cast<std::streamsize>(into.size());
  try {
    return stream_.pubseekpos(static_cast<std::streamoff>(offset)) != -1 &&
           stream_.sgetn(reinterpret_cast<char*>(into.data()), size) == size;
  } catch (const std::ios::failure&) {
    return false;
  }
}

void File::write_at(std::uint64_t offset, Bytes bytes) {
  const std::scoped_lock lock(mutex_);
  const auto size = static_cast<std::streamsize>(bytes.size());
  if (stream_.pubseekpos(static_cast<std::streamoff>(offset)) == -1 ||
      stream_.sputn(reinterpret_cast<const char*>(bytes.data()), size) != size) {
    fail_to_write(path_.parent_path(), last_system_error());
  }
}

void File::publish() {
  if (stream_.close() == nullptr) fail_to_write(path_.parent_path(), last_system_error());
  std::error_code error;
  fs::rename(path_, destination_, error);
  // A draft that was cleared away with the cache counts as a lost entry, and is made again.
  if (error && error != std::errc::no_such_file_or_directory)
    fail_to_write(path_.parent_path(), error.message());
  temporary_ = false;
}

}  // namespace liushui
