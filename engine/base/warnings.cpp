#include "engine/base/warnings.h"

#include <algorithm>

#include "engine/base/text.h"

namespace liushui {
namespace {

bool is_doubt(const Warning& warning) { return kind_of(warning.code).is_doubt(); }

std::string describe_doubts(const std::vector<Warning>& doubts) {
  std::string text = "The result may well be wrong, so it is not given.";
  std::vector<std::string> names;
  std::vector<std::string> quoted;
  for (const Warning& doubt : doubts) {
    const WarningKind& kind = kind_of(doubt.code);
    text += concat("\n", doubt.text(), "\n  To mend it: ", kind.mend);
    names.emplace_back(kind.name);
    quoted.push_back(concat('"', kind.name, '"'));
  }
  return concat(text, "\nTo go on all the same, give accept=[", join(quoted, ", "),
                "] to Data or in the run file, or pass --accept ", join(names, ","), ".");
}

}  // namespace

std::string WarningCase::text() const {
  std::string text = subject;
  if (time != kLatest) text += (text.empty() ? "" : " on ") + format_time(time);
  if (!detail.empty()) text += (text.empty() ? "" : ", ") + detail;
  return text;
}

std::string Warning::text() const {
  const WarningKind& kind = kind_of(code);
  std::string text = kind.is_doubt() ? concat(kind.name, ": ", kind.text) : std::string(kind.text);
  std::size_t from = 0;
  for (const std::string& argument : arguments) {
    from = text.find("{}", from);
    text.replace(from, 2, argument);
    from += argument.size();
  }
  if (count == 0) return text;
  std::vector<std::string> shown;
  for (std::size_t i = 0; i < std::min(cases.size(), kCasesShown); ++i)
    shown.push_back(cases[i].text());
  return concat(text, " (", count, count == 1 ? " case: " : " cases: ", join(shown, "; "),
                count > shown.size() ? "; ...)" : ")");
}

DataError::DataError(std::vector<Warning> doubts)
    : Error(describe_doubts(doubts)),
      doubts_(std::make_shared<const std::vector<Warning>>(std::move(doubts))) {}

void check_accepted(const Accepted& accepted) {
  std::vector<std::string> known;
  for (const WarningKind& kind : warning_kinds()) {
    if (kind.is_doubt()) known.emplace_back(kind.name);
  }
  for (const std::string& name : accepted) {
    if (std::ranges::count(known, name) == 0)
      fail("accept names '", name, "', which is not a doubt.", suggest(name, known));
  }
}

void Warnings::add(const Warning& warning) {
  const auto is_same = [&](const Warning& other) {
    return other.code == warning.code && other.arguments == warning.arguments;
  };
  const auto same = std::ranges::find_if(warnings_, is_same);
  if (same == warnings_.end()) return warnings_.push_back(warning);
  if (!is_doubt(warning)) return;
  for (const WarningCase& each : warning.cases) {
    if (std::ranges::count(same->cases, each) > 0) continue;
    same->cases.push_back(each);
    ++same->count;
  }
}

void Warnings::add(WarningCode code, std::string_view subject, Time time, std::string_view detail) {
  auto warning = std::ranges::find(warnings_, code, &Warning::code);
  if (warning == warnings_.end()) warning = warnings_.insert(warning, {code});
  if (++warning->count <= Warning::kCasesShown || is_doubt(*warning))
    warning->cases.push_back({std::string(subject), time, std::string(detail)});
}

std::vector<Warning> Warnings::all() const {
  std::vector<Warning> all = warnings_;
  std::ranges::stable_partition(all, is_doubt);
  return all;
}

void Warnings::refuse_doubts(const Accepted& accepted) const {
  std::vector<Warning> refused;
  for (const Warning& warning : warnings_) {
    if (is_doubt(warning) && !accepted.contains(kind_of(warning.code).name))
      refused.push_back(warning);
  }
  if (!refused.empty()) throw DataError(std::move(refused));
}

}  // namespace liushui
