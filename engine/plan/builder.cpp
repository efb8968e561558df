#include "engine/plan/builder.h"

#include <array>
#include <charconv>
#include <cmath>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace liushui {
namespace {

std::string enclosed(std::string_view text, char mark) {
  std::string result(1, mark);
  for (const char c : text) result.append(c == mark ? 2 : 1, c);
  return result + mark;
}

}  // namespace

Expr::Expr(double number) {
  if (!std::isfinite(number)) fail("An expression cannot hold the number ", number, ".");
  std::array<char, 32> digits{};
  text_.assign(digits.data(),
               std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
}

Expr Expr::infix(const Expr& a, std::string_view symbol, const Expr& b) {
  return Expr(concat('(', a.text_, ' ', symbol, ' ', b.text_, ')'));
}

Expr col(std::string_view name) { return Expr(enclosed(name, '`')); }
Expr quoted(std::string_view text) { return Expr(enclosed(text, '"')); }
Expr keyword(std::string_view name, const Expr& value) {
  return Expr(concat(name, '=', value.text_));
}

Expr call(std::string_view function, const std::vector<Expr>& arguments) {
  return Expr(concat(function, '(', join({arguments.begin(), arguments.end()}, ", "), ')'));
}

}  // namespace liushui
