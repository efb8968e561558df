#include "engine/base/intrinsics.h"

#include "engine/base/error.h"

namespace liushui {

void throw_overflow() {
  fail("Overflow: the ledger holds amounts up to 9.2 trillion yuan and prices up to 9.2 billion. ",
       "Check the cash, the order sizes and the prices.");
}

}  // namespace liushui
