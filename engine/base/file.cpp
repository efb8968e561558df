#include "engine/base/file.h"

#include <cerrno>
#include <cstdlib>
#include <random>
#include <system_error>
#include <utility>

#ifndef _WIN32
#include <sys/stat.h>
#include <unistd.h>
#endif

#include "engine/base/error.h"

namespace liushui {
namespace {

namespace fs = std::filesystem;

std::error_code last_system_error() { return {errno, std::generic_category()}; }

void check_open_files(const Path& path, std::error_code cause) {
  if (cause != std::errc::too_many_files_open) return;
  fail("Cannot open ", display(path), ": ", cause.message(),
       ". A finished backtest holds one for as long as it is kept. Save and drop some, or raise "
       "the limit with `ulimit -n`.");
}

[[noreturn]] void fail_to_write(const Path& folder, std::error_code cause) {
  check_open_files(folder, cause);
  fail("Cannot write in ", display(folder), ": ", cause.message(),
       ". Free some space there, as `liushui cache clear` does, or choose another folder with "
       "cache_dir or LIUSHUI_CACHE.");
}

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

bool is_read_only(const Path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
#ifndef _WIN32
  if (!error && ::access(folder.c_str(), W_OK) != 0) error = last_system_error();
#endif
  return error == std::errc::read_only_file_system || error == std::errc::permission_denied ||
         error == std::errc::operation_not_permitted;
}

std::optional<Path> private_temporary_folder(const std::string& name) {
  std::error_code error;
  const Path parent = fs::temp_directory_path(error);
  if (error) return std::nullopt;
#ifdef _WIN32
  return parent / name;
#else
  // All users share the parent, and what another put under this name must not be trusted.
  const Path folder = parent / concat(name, '-', ::geteuid());
  ::mkdir(folder.c_str(), S_IRWXU);
  struct stat info{};
  const bool is_private = ::lstat(folder.c_str(), &info) == 0 && S_ISDIR(info.st_mode) &&
                          info.st_uid == ::geteuid() &&
                          (info.st_mode & mode_t{S_IWGRP | S_IWOTH}) == 0;
  return is_private ? std::optional(folder) : std::nullopt;
#endif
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
  if (file->stream_.is_open()) return file;
  check_open_files(path, last_system_error());
  return nullptr;
}

std::unique_ptr<File> File::create(const Path& folder) {
  // Someone may be deleting the cache at this very moment, so a missing folder is made again.
  constexpr int kMostTries = 5;
  thread_local std::random_device random;  // slow to open
  for (int tries = 1;; ++tries) {
    std::error_code error;
    fs::create_directories(folder, error);
    const Path path = folder / concat(random(), '-', random(), ".tmp");
    std::unique_ptr<File> file(new File(path, std::ios::in | std::ios::out | std::ios::trunc));
    file->temporary_ = file->stream_.is_open();
    if (file->temporary_) return file;
    if (tries == kMostTries) fail_to_write(folder, error ? error : last_system_error());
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
    fail_to_write(path_.parent_path(), error);
  temporary_ = false;
}

}  // namespace liushui
