#pragma once

#include <string_view>

namespace liushui {

std::string_view version();

}  // namespace liushui
