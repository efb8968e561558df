#include "engine/base/warnings.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace liushui {

void Warnings::add(std::string_view message, std::string_view example) {
  auto kind = std::ranges::find(kinds_, message, &Kind::message);
  if (kind == kinds_.end()) kind = kinds_.insert(kind, {std::string(message), {}, 0});
  if (example.empty()) return;
  ++kind->count;
  if (kind->examples.size() < kMostExamples) kind->examples.emplace_back(example);
}

bool Warnings::wants_example(std::string_view message) const {
  const auto kind = std::ranges::find(kinds_, message, &Kind::message);
  return kind == kinds_.end() || kind->examples.size() < kMostExamples;
}

std::vector<std::string> Warnings::messages() const {
  std::vector<std::string> messages;
  for (const Kind& kind : kinds_) {
    std::string text = kind.message;
    if (kind.count > 0) {
      text += concat(" (", kind.count,
                     kind.count == 1 ? " case: " : " cases: ", join(kind.examples, "; "),
                     kind.count > kind.examples.size() ? "; ...)" : ")");
    }
    messages.push_back(std::move(text));
  }
  return messages;
}

}  // namespace liushui
