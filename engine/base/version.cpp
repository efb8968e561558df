#include "engine/base/version.h"

namespace liushui {

std::string_view version() { return LIUSHUI_VERSION; }

}  // namespace liushui
