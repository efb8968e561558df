#include "engine/base/warnings.h"

#include <nanobind/stl/set.h>
#include <nanobind/stl/tuple.h>

#include "bindings/bindings.h"

namespace liushui::python {
namespace {

/// Decodes text leniently, since a message may quote a path or a column name that is not UTF-8.
nb::object decoded(std::string_view text) {
  return nb::bytes(text.data(), text.size()).attr("decode")("utf-8", "replace");
}

void translate_error(const std::exception_ptr& pending, void* /*payload*/) {
  try {
    std::rethrow_exception(pending);
  } catch (const Error& error) {
    const nb::object raised = to_python(error);
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

/// Each kind's code, its English, and whether it is a doubt.
std::vector<std::tuple<std::string_view, std::string_view, bool>> kinds() {
  std::vector<std::tuple<std::string_view, std::string_view, bool>> rows;
  for (const WarningKind& kind : warning_kinds())
    rows.emplace_back(kind.name, kind.text, kind.is_doubt());
  return rows;
}

/// Makes the doubt for a look-ahead that Python has found. Throws unless that doubt is accepted.
Warning doubt_look_ahead(const std::string& symbol, Time time, const std::string& detail,
                         const Accepted& accepted) {
  Warnings warnings;
  warnings.add(WarningCode::kLooksAhead, symbol, time, detail);
  warnings.refuse_doubts(accepted);
  return warnings.all().front();
}

}  // namespace

nb::object to_python(const Warning& warning) {
  nb::list arguments;
  for (const std::string& argument : warning.arguments) arguments.append(decoded(argument));
  nb::list cases;
  for (const auto& [subject, time, detail] : warning.cases) {
    cases.append(nb::make_tuple(decoded(subject), time == kLatest ? "" : format_time(time),
                                decoded(detail)));
  }
  return nb::module_::import_("liushui._base.warnings")
      .attr("Notice")(decoded(warning.text()), kind_of(warning.code).name, arguments, warning.count,
                      cases);
}

nb::object to_python(const Error& error) {
  const nb::module_ errors = nb::module_::import_("liushui._base.errors");
  const nb::object message = decoded(error.what());
  if (const auto* doubted = dynamic_cast<const DataError*>(&error))
    return errors.attr("DataError")(message, doubted->doubts());
  if (const auto* refused = dynamic_cast<const MemoryLimitError*>(&error))
    return errors.attr("MemoryLimitError")(message, refused->needed());
  return errors.attr("Error")(message);
}

void bind_warnings(nb::module_& module) {
  nb::register_exception_translator(translate_error);
  module.def("warning_kinds", kinds);
  module.def("check_accepted", check_accepted);
  module.def("doubt_look_ahead", doubt_look_ahead);
}

}  // namespace liushui::python
