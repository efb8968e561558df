#pragma once

#include <span>
#include <string>
#include <string_view>

namespace liushui {

/// The candidate that `name` is most likely a slip for, or null. It is far stricter than `suggest`,
/// because any two symbols are only a few edits apart.
const std::string* find_near_miss(std::string_view name, std::span<const std::string> candidates);

/// " Did you mean 'x'?" if there is a near miss, or else nothing.
std::string suggest_near_miss(std::string_view name, std::span<const std::string> candidates);

}  // namespace liushui
