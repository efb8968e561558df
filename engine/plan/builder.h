#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace liushui {

/// An expression built with C++ operators, such as `col("close") / call("delay", {col("close"),
/// 5})`. It converts to its text, which is what the engine takes.
class Expr {
 public:
  Expr(double number);  // NOLINT(*-explicit-*): so that numbers mix with expressions

  operator std::string() const { return text_; }  // NOLINT(*-explicit-*)

  friend Expr col(std::string_view name);
  friend Expr quoted(std::string_view text);
  friend Expr call(std::string_view function, const std::vector<Expr>& arguments);
  friend Expr keyword(std::string_view name, const Expr& value);

  friend Expr operator+(const Expr& a, const Expr& b) { return infix(a, "+", b); }
  friend Expr operator-(const Expr& a, const Expr& b) { return infix(a, "-", b); }
  friend Expr operator*(const Expr& a, const Expr& b) { return infix(a, "*", b); }
  friend Expr operator/(const Expr& a, const Expr& b) { return infix(a, "/", b); }
  friend Expr operator<(const Expr& a, const Expr& b) { return infix(a, "<", b); }
  friend Expr operator<=(const Expr& a, const Expr& b) { return infix(a, "<=", b); }
  friend Expr operator>(const Expr& a, const Expr& b) { return infix(a, ">", b); }
  friend Expr operator>=(const Expr& a, const Expr& b) { return infix(a, ">=", b); }
  friend Expr operator==(const Expr& a, const Expr& b) { return infix(a, "==", b); }
  friend Expr operator!=(const Expr& a, const Expr& b) { return infix(a, "!=", b); }
  friend Expr operator&&(const Expr& a, const Expr& b) { return infix(a, "and", b); }
  friend Expr operator||(const Expr& a, const Expr& b) { return infix(a, "or", b); }
  Expr operator-() const { return Expr("(-" + text_ + ")"); }
  Expr operator!() const { return Expr("(not " + text_ + ")"); }

 private:
  explicit Expr(std::string text) : text_(std::move(text)) {}
  static Expr infix(const Expr& a, std::string_view symbol, const Expr& b);

  std::string text_;
};

/// A field or an indicator.
Expr col(std::string_view name);
/// A symbol for `of`, or a value of a text table.
Expr quoted(std::string_view text);
Expr call(std::string_view function, const std::vector<Expr>& arguments);
/// An argument such as `group=`.
Expr keyword(std::string_view name, const Expr& value);

}  // namespace liushui
