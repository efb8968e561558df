#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace liushui {

/// Ends an action. The message names the file, symbol or expression, the cause and the mend.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class MemoryLimitError : public Error {
 public:
  using Error::Error;
};

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text.precision(12);
  (text << ... << parts);
  return text.str();
}

template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  throw Error(concat(parts...));
}

}  // namespace liushui
