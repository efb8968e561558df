#include "engine/datadir/folder.h"

#ifndef _WIN32
#include <dirent.h>
#endif

#include <algorithm>
#include <cerrno>
#include <optional>
#include <ranges>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/symbol.h"
#include "engine/base/text.h"
#include "engine/datadir/spelling.h"
#include "engine/market/code_changes.h"
#include "engine/market/rulebook.h"

namespace liushui {
namespace {

/// The symbol as a bar file's name spells it. Empty for any other name.
std::optional<std::string> bar_file_stem(const Path& name) {
  constexpr std::string_view kSuffix = ".parquet";
  std::string stem = display(name);
  if (stem.ends_with(kAsideSuffix)) stem.resize(stem.size() - kAsideSuffix.size());
  if (stem.starts_with('.') || !stem.ends_with(kSuffix)) return std::nullopt;
  stem.resize(stem.size() - kSuffix.size());
  return stem;
}

/// Shows `visit` each name in the folder, until it returns false.
template <class Visit>
std::error_code visit_names(const Path& folder, const DatadirHooks& hooks, Visit visit) {
  if (hooks.before_listing) hooks.before_listing(folder);
#ifdef _WIN32
  std::error_code error;
  std::filesystem::directory_iterator entry(folder, error);
  while (!error && entry != std::filesystem::directory_iterator() &&
         visit(entry->path().filename().native())) {
    entry.increment(error);
  }
  return error;
#else
  // A directory_iterator builds a whole path for each name, which takes three times as long.
  const auto close = [](DIR* opened) { closedir(opened); };
  const std::unique_ptr<DIR, decltype(close)> entries(opendir(folder.c_str()), close);
  while (entries) {
    errno = 0;
    const dirent* entry = readdir(entries.get());
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name != "." && name != ".." && !visit(PathText(name))) return {};
  }
  return {errno, std::generic_category()};
#endif
}

bool is_of_kinds(std::string_view symbol, const std::vector<std::string>& kinds) {
  const Board board = Rulebook::builtin().classify(canonical_symbol(symbol)).board;
  return std::ranges::find(kinds, security_kind(board)) != kinds.end();
}

}  // namespace

std::string_view security_kind(Board board) {
  return std::ranges::count(kSecurityKinds, name_of(board)) > 0 ? name_of(board) : "stock";
}

std::vector<std::string> of_kinds(const std::vector<std::string>& symbols,
                                  const std::vector<std::string>& kinds, std::string_view place) {
  std::vector<std::vector<std::string>> attempts{kinds};
  if (kinds.empty())
    attempts = {{"stock"}, {"fund"}, {kSecurityKinds.begin(), kSecurityKinds.end()}};
  for (const std::vector<std::string>& wanted : attempts) {
    std::vector<std::string> found;
    std::ranges::copy_if(symbols, std::back_inserter(found),
                         [&](const std::string& symbol) { return is_of_kinds(symbol, wanted); });
    if (!found.empty()) return found;
  }
  fail(place, " holds no symbol of the kinds ", join(attempts.back(), ", "), ".");
}

std::vector<PathText> names_in(const Path& folder, const DatadirHooks& hooks) {
  std::vector<PathText> names;
  const std::error_code error = visit_names(folder, hooks, [&](PathText name) {
    names.push_back(std::move(name));
    return true;
  });
  if (error && error != std::errc::no_such_file_or_directory &&
      error != std::errc::not_a_directory) {
    fail("Cannot list ", display(folder), ": ", error.message(), ".");
  }
  std::ranges::sort(names);
  return names;
}

bool holds_bars(const Path& folder, const DatadirHooks& hooks) {
  bool is_found = false;
  const std::error_code error = visit_names(folder, hooks, [&](const PathText& name) {
    is_found = bar_file_stem(name).has_value();
    return !is_found;
  });
  return !error && is_found;
}

Folder::Folder(Path path, const DatadirHooks& hooks)
    : path_(std::move(path)), prefix_((path_ / "").native()) {
  NamesByCode by_code;
  for (PathText& name : names_in(path_, hooks)) {
    std::optional<std::string> stem = bar_file_stem(name);
    if (!stem) continue;
    // A file sorts before the one that was set aside for it, and so hides that one.
    std::vector<FileName>& names =
        by_code.try_emplace(by_code.end(), canonical_symbol(*stem))->second;
    if (std::ranges::count(names, *stem, &FileName::stem) == 0) {
      names.push_back({std::move(*stem), std::move(name)});
    }
  }
  names_ = std::make_shared<const NamesByCode>(std::move(by_code));
}

std::vector<std::string> Folder::codes() const {
  const auto keys = std::views::keys(*names_);
  return {keys.begin(), keys.end()};
}

std::vector<std::string> Folder::symbols(const std::vector<std::string>& kinds) const {
  std::vector<std::string> chosen = of_kinds(codes(), kinds, display(path_));
  for (const auto& [code, names] : *names_) {
    if (names.size() > 1 && std::ranges::binary_search(chosen, code)) refuse_two_files(code);
  }
  return chosen;
}

bool Folder::has_any_of(const std::vector<std::string>& kinds) const {
  return std::ranges::any_of(std::views::keys(*names_), [&](const std::string& code) {
    return kinds.empty() ? !is_of_kinds(code, {"index"}) : is_of_kinds(code, kinds);
  });
}

bool Folder::contains(std::string_view symbol) const {
  return names_->contains(canonical_symbol(symbol));
}

bool Folder::holds(std::string_view symbol) const {
  return std::ranges::any_of(codes_of(symbol),
                             [&](const std::string& code) { return names_->contains(code); });
}

CompanyFiles Folder::files_of(std::string_view symbol) const {
  const std::string named = canonical_symbol(symbol);
  const CodeChange* change = find_code_change(named);
  if (change == nullptr || !holds(symbol)) return {file_of(symbol)};
  const auto file_under = [&](std::string_view code) {
    return file_of(code == named ? symbol : code);
  };
  if (!contains(change->current)) return {file_under(change->former)};
  return {file_under(change->current),
          contains(change->former) ? file_under(change->former) : PathText()};
}

void Folder::refuse_two_files(std::string_view symbol) const {
  const std::vector<FileName>& names = names_of(symbol);
  if (names.size() == 1) return;
  std::vector<std::string> stems;
  std::ranges::transform(names, std::back_inserter(stems), &FileName::stem);
  fail(display(path_), " holds ", symbol, " as both ", join(stems, " and "), ". Keep one file.");
}

const std::vector<Folder::FileName>& Folder::names_of(std::string_view symbol) const {
  auto found = names_->find(symbol);
  if (found == names_->end()) found = names_->find(canonical_symbol(symbol));
  if (found == names_->end()) {
    fail("Unknown symbol '", symbol, "': there is no file for it in ", display(path_), ".",
         suggest_near_miss(canonical_symbol(symbol), codes()));
  }
  return found->second;
}

const Folder::FileName& Folder::find(std::string_view symbol) const {
  const std::vector<FileName>& names = names_of(symbol);
  const auto exact = std::ranges::find(names, symbol, &FileName::stem);
  if (exact != names.end()) return *exact;
  refuse_two_files(symbol);
  return names.front();
}

}  // namespace liushui
