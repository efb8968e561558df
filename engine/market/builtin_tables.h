#pragma once

#include <span>
#include <string_view>

namespace liushui {

struct BuiltinTable {
  std::string_view name;
  std::string_view csv;
};

/// The files in `tables/`, embedded by the build.
std::span<const BuiltinTable> builtin_tables();

}  // namespace liushui
