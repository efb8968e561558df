// Preloaded into a test's child process, to spoil chosen system calls on files under one folder.
// It sits below the engine, Arrow and Python alike. Linux with glibc only.

#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

// As `Fault` in faults.py.
enum Fault { NONE, FULL_DISK, FAILED_CALL, SHORT_TRANSFERS, READ_ONLY, KILL, RENAMED, OVERWRITTEN };
// Each does all that the one before it does.
enum Effect { READS, CHANGES, TAKES_SPACE };

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static _Atomic enum Fault fault;
static atomic_long calls;
static long chosen;
static char folder[PATH_MAX], replacement[PATH_MAX], replaced[PATH_MAX];

void arm(int kind, long call, const char* under, const char* from, const char* to) {
  snprintf(folder, sizeof folder, "%s", under);
  snprintf(replacement, sizeof replacement, "%s", from);
  snprintf(replaced, sizeof replaced, "%s", to);
  chosen = call;
  calls = 0;
  fault = kind;
}

// Returns the number of calls at which the fault could have struck.
long disarm(void) {
  fault = NONE;
  return calls;
}

// `path` is relative to the descriptor `at`, or empty for that descriptor itself.
static int is_watched(int at, const char* path) {
  char link[64], target[PATH_MAX] = "";
  if (fault == NONE) return 0;
  if (path[0] != '/') {
    snprintf(link, sizeof link, "/proc/self/fd/%d", at);
    if (at == AT_FDCWD || readlink(link, target, sizeof target - 1) < 0) return 0;
    path = target;
  }
  return strncmp(path, folder, strlen(folder)) == 0;
}

static void rename_over(const char* from, const char* to) { REAL(rename)(from, to); }

// In place, as cp and pandas do it, so that whoever has the file open reads the new bytes.
static void overwrite(const char* from, const char* to) {
  const int source = REAL(open)(from, O_RDONLY), target = REAL(open)(to, O_WRONLY | O_TRUNC);
  while (sendfile(target, source, NULL, 1 << 20) > 0) continue;
  REAL(close)(source);
  REAL(close)(target);
}

// Whether this call must fail, in which case errno is set.
static int strikes(int at, const char* path, enum Effect effect) {
  if (!is_watched(at, path)) return 0;
  switch (fault) {
    case FULL_DISK: return effect == TAKES_SPACE && calls++ >= chosen && (errno = ENOSPC);
    case FAILED_CALL: return calls++ == chosen && (errno = EIO);
    case READ_ONLY: return effect != READS && ++calls && (errno = EROFS);
    case KILL: return effect != READS && calls++ == chosen && raise(SIGKILL);
    case RENAMED:
    case OVERWRITTEN:
      if (calls++ == chosen) (fault == RENAMED ? rename_over : overwrite)(replacement, replaced);
      return 0;
    default: return 0;
  }
}

// The chosen write gets half way before it fails or is killed, as real ones do.
static size_t allowed(int file, size_t size, enum Effect effect) {
  static atomic_long halved = -1;
  if (size < 2 || !is_watched(file, "")) return size;
  if (fault == SHORT_TRANSFERS) return ++calls, (size + 1) / 2;
  if (effect == READS || fault == READ_ONLY || fault >= RENAMED) return size;
  if (calls != chosen) return halved = -1, size;
  return atomic_exchange(&halved, chosen) == chosen ? size : size / 2;
}

#define TRANSFER(name, Buffer, effect, parameters, ...)                  \
  ssize_t name(int file, Buffer buffer, size_t size EXPAND parameters) { \
    const size_t part = allowed(file, size, effect);                     \
    if (part == size && strikes(file, "", effect)) return -1;            \
    return REAL(name)(file, buffer, part __VA_OPT__(, ) __VA_ARGS__);    \
  }
#define EXPAND(...) __VA_ARGS__
TRANSFER(read, void*, READS, ())
TRANSFER(pread, void*, READS, (, off_t at), at)
TRANSFER(pread64, void*, READS, (, off64_t at), at)
TRANSFER(write, const void*, TAKES_SPACE, ())
TRANSFER(pwrite, const void*, TAKES_SPACE, (, off_t at), at)
TRANSFER(pwrite64, const void*, TAKES_SPACE, (, off64_t at), at)

ssize_t writev(int file, const struct iovec* parts, int count) {
  if (!is_watched(file, "")) return REAL(writev)(file, parts, count);
  while (count > 1 && parts->iov_len == 0) ++parts, --count;
  return write(file, parts->iov_base, parts->iov_len);
}

static int open_at(int at, const char* path, int flags, va_list rest) {
  const int creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
  const enum Effect effect = creates ? TAKES_SPACE : (flags & O_ACCMODE) ? CHANGES : READS;
  if (strikes(at, path, effect)) return -1;
  return REAL(openat64)(at, path, flags, creates ? va_arg(rest, int) : 0);
}

#define OPEN(name, at, ...)                                \
  int name(__VA_ARGS__ const char* path, int flags, ...) { \
    va_list rest;                                          \
    va_start(rest, flags);                                 \
    const int file = open_at(at, path, flags, rest);       \
    va_end(rest);                                          \
    return file;                                           \
  }
OPEN(open, AT_FDCWD)
OPEN(open64, AT_FDCWD)
OPEN(openat, at, int at, )
OPEN(openat64, at, int at, )

// A close that fails has lost some of what was written, as on a network disk.
static int closing_fails(int file) {
  struct stat status;
  if (fault != FAILED_CALL || (fcntl(file, F_GETFL) & O_ACCMODE) == O_RDONLY) return 0;
  if (!strikes(file, "", CHANGES)) return 0;
  return fstat(file, &status) != 0 || REAL(ftruncate)(file, status.st_size / 2) <= 0;
}

int close(int file) {
  const int fails = closing_fails(file), result = REAL(close)(file);
  return fails ? (errno = EIO, -1) : result;
}

int fclose(FILE* file) {
  const int fails = closing_fails(fileno(file)), result = REAL(fclose)(file);
  return fails ? (errno = EIO, EOF) : result;
}

int access(const char* path, int mode) {
  const int is_refused = fault == READ_ONLY && (mode & W_OK) && strikes(AT_FDCWD, path, CHANGES);
  return is_refused ? -1 : REAL(access)(path, mode);
}

int mkdir(const char* path, mode_t mode) {
  const int is_new = access(path, F_OK) != 0;
  return is_new && strikes(AT_FDCWD, path, TAKES_SPACE) ? -1 : REAL(mkdir)(path, mode);
}

// clang-format off
#define CALL(Result, name, parameters, arguments, at, path, effect) \
  Result name parameters { return strikes(at, path, effect) ? FAILED_##Result : REAL(name) arguments; }
#define FAILED_int -1
#define FAILED_Stream NULL
#define FAILED_Listing NULL
typedef FILE* Stream;
typedef DIR* Listing;
typedef const char* Name;
CALL(Stream, fopen, (Name p, Name m), (p, m), AT_FDCWD, p, m[0] == 'r' ? READS : TAKES_SPACE)
CALL(Stream, fopen64, (Name p, Name m), (p, m), AT_FDCWD, p, m[0] == 'r' ? READS : TAKES_SPACE)
CALL(Listing, opendir, (Name p), (p), AT_FDCWD, p, READS)
CALL(int, fsync, (int f), (f), f, "", CHANGES)
CALL(int, ftruncate64, (int f, off64_t n), (f, n), f, "", CHANGES)
CALL(int, rename, (Name p, Name q), (p, q), AT_FDCWD, p, CHANGES)
CALL(int, renameat2, (int a, Name p, int b, Name q, unsigned f), (a, p, b, q, f), a, p, CHANGES)
CALL(int, remove, (Name p), (p), AT_FDCWD, p, CHANGES)
CALL(int, rmdir, (Name p), (p), AT_FDCWD, p, CHANGES)
CALL(int, unlink, (Name p), (p), AT_FDCWD, p, CHANGES)
CALL(int, unlinkat, (int a, Name p, int f), (a, p, f), a, p, CHANGES)
