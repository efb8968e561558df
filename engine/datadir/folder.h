#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/file.h"
#include "engine/market/rule_table.h"

namespace liushui {

/// A path or a name as the system spells it. It converts to a `Path`, but is far quicker to make
/// and to copy, which shows in a folder of thousands of files.
using PathText = Path::string_type;

/// Lets a caller follow, or prepare for, the engine's use of a datadir. Either may be empty.
struct DatadirHooks {
  /// Called before the engine looks at what a folder holds.
  std::function<void(const Path& folder)> before_listing{};
  /// Called before a file is opened, so that a mirror of a remote datadir can fetch it.
  std::function<void(const Path& file)> before_opening{};
};

/// The kinds of security, by which symbols can be chosen.
inline constexpr auto kSecurityKinds =
    std::to_array<std::string_view>({"stock", "fund", "index", "convertible", "b_share"});
std::string_view security_kind(Board board);

/// Those of `symbols` that are of the given kinds. With no kinds: the stocks, else the funds, else
/// all. Throws, naming `place`, if there is none.
std::vector<std::string> of_kinds(const std::vector<std::string>& symbols,
                                  const std::vector<std::string>& kinds, std::string_view place);

/// A symbol's bars have this suffix while a folder of parts is taking their place.
inline constexpr std::string_view kAsideSuffix = ".aside";

/// The sorted names in a folder. A missing folder has none, but an unreadable one throws.
std::vector<PathText> names_in(const Path& folder, const DatadirHooks& hooks);
/// Whether a folder holds any bar file. It stops at the first, and never throws.
bool holds_bars(const Path& folder, const DatadirHooks& hooks);

/// The files with one company's bars.
struct CompanyFiles {
  PathText file;
  /// The file under its former code, if `file` is under the current one. May be empty.
  PathText former{};
};

/// The bar files that one folder held when it was listed. Copies share the list.
/// Symbols may be given in any vendor's spelling.
class Folder {
 public:
  explicit Folder(Path path, const DatadirHooks& hooks = {});

  const Path& path() const { return path_; }
  /// The name of its source, for a folder `<source>/<period>/<adjust>`.
  Path source() const { return path_.parent_path().parent_path().filename(); }
  std::size_t size() const { return names_->size(); }

  /// Every stored code, canonical and sorted. A company may be there under two.
  std::vector<std::string> codes() const;
  /// The codes that `of_kinds` picks. Throws if one of them has two files.
  std::vector<std::string> symbols(const std::vector<std::string>& kinds) const;
  /// With no kinds, anything but an index counts: those are often filed apart, as benchmarks.
  bool has_any_of(const std::vector<std::string>& kinds) const;

  /// Whether this very code has a file.
  bool contains(std::string_view symbol) const;
  /// Whether its company has a file, under either code.
  bool holds(std::string_view symbol) const;

  /// The symbol as its file spells it. Throws if it has no file, or if it has two and `symbol` is
  /// not exactly the stem of either.
  const std::string& stem_of(std::string_view symbol) const { return find(symbol).stem; }
  /// The file of this very code. Throws as `stem_of` does.
  PathText file_of(std::string_view symbol) const { return prefix_ + find(symbol).name; }
  /// The files of its company, under either code.
  CompanyFiles files_of(std::string_view symbol) const;
  /// Throws if the symbol is stored under two spellings.
  void refuse_two_files(std::string_view symbol) const;

 private:
  struct FileName {
    std::string stem;
    PathText name;
  };
  using NamesByCode = std::map<std::string, std::vector<FileName>, std::less<>>;

  const std::vector<FileName>& names_of(std::string_view symbol) const;
  const FileName& find(std::string_view symbol) const;

  Path path_;
  PathText prefix_;
  std::shared_ptr<const NamesByCode> names_;
};

}  // namespace liushui
