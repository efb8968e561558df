#include "engine/stream/other_symbol.h"

#include "engine/base/nan.h"
#include "engine/plan/schedule.h"
#include "engine/stream/pipeline.h"

namespace liushui {
namespace {

class OtherSymbol final : public Operator {
 public:
  OtherSymbol(const Node& node, const Runtime& runtime)
      : lanes_(runtime.setup.lanes),
        calendar_(node.other_panel->calendar()),
        pipeline_(*node.inner, *node.other_panel, 0, calendar_.size(), {kOtherSymbolRows},
                  {runtime.setup, runtime.passes}) {}

  void compute(const Row& row, Inputs /*inputs*/, double* out) override {
    double value = kNaN;
    while (pipeline_.next_row() < calendar_.size() && calendar_[pipeline_.next_row()] <= row.time) {
      const bool is_now = calendar_[pipeline_.next_row()] == row.time;
      pipeline_.advance();
      if (is_now) value = *pipeline_.output(0);
    }
    for (Lane lane = 0; lane < lanes_; ++lane)
      out[lane] = std::isnan(row.close[lane]) ? kNaN : value;
  }

 private:
  std::size_t lanes_;
  std::span<const Time> calendar_;
  Pipeline pipeline_;
};

}  // namespace

std::unique_ptr<Operator> make_other_symbol(const Node& node, const Runtime& runtime) {
  node.other_panel->prepare(node.inner->columns());
  return std::make_unique<OtherSymbol>(node, runtime);
}

}  // namespace liushui
