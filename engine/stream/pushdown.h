#pragma once

#include "engine/stream/evaluator.h"

namespace liushui {

/// The latest row from which a plan can start and still give, from row `first` on, the bits that it
/// would have given from row 0. Windows count traded bars, so it reads `close` backwards.
std::size_t first_row_needed(const Plan& plan, const Panel& panel, std::size_t first,
                             const Runtime& runtime);

}  // namespace liushui
