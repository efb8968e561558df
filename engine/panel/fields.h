#pragma once

#include <string>
#include <string_view>

namespace liushui {

/// The engine's name for a stored column: `preclose` for `pre_close`, `is_st` for `isST`, `close`
/// for `Close`. Other names are unchanged.
std::string standard_field(std::string_view stored_name);
bool is_standard_field(std::string_view field);

/// The power of an ex-date's ratio that restates the field: 1 for prices; -1 for volume, share
/// counts and the adjustment factor; else 0.
int unit_of_field(std::string_view field);

/// Whether minute bars may take the field from the daily file.
bool is_session_field(std::string_view field);

}  // namespace liushui
