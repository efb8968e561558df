#pragma once

#include <string>
#include <string_view>
#include <vector>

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

/// The code that a canonical symbol's company has now, which is the same for both its codes.
std::string current_symbol(std::string_view symbol);

/// The canonical symbols of a company, the current one first. Any spelling of either names it.
std::vector<std::string> codes_of(std::string_view spelling);

/// One spelling for each company, in the order given. A former code is left out if the current one
/// is there too.
std::vector<std::string> once_each(const std::vector<std::string>& spellings);

}  // namespace liushui
