#pragma once

#include <string_view>

namespace liushui {

/// Whether these are six digits with no exchange that Shanghai gives to an index and Shenzhen to a
/// stock, such as 000001. Where an index is as likely meant as a stock, they must be refused.
bool may_be_index_or_stock(std::string_view spelling);

}  // namespace liushui
