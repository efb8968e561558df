#pragma once

#include <string>
#include <string_view>

#include "engine/base/time.h"

namespace liushui {

/// A company that kept its listing and its shares, and took another code. Symbols are canonical.
struct CodeChange {
  std::string former;
  std::string current;
  /// The first session under the current code.
  Day day = 0;
};

/// The change that has this canonical symbol on either side, or null.
const CodeChange* find_code_change(std::string_view symbol);

/// Equal for both codes of one company. Any other symbol comes back unchanged.
std::string current_symbol(std::string_view symbol);

}  // namespace liushui
