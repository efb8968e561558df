#include "engine/stream/outside.h"

#include "engine/base/nan.h"
#include "engine/plan/schedule.h"
#include "engine/stream/pipeline.h"

namespace liushui {
namespace {

class Outside final : public Operator {
 public:
  Outside(const Node& node, const Runtime& runtime)
      : lanes_(runtime.setup.lanes),
        calendar_(node.outside->calendar()),
        pipeline_(*node.inner, *node.outside, 0, calendar_.size(), {kOutsideRows},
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

std::unique_ptr<Operator> make_outside(const Node& node, const Runtime& runtime) {
  node.outside->prepare(node.inner->columns());
  return std::make_unique<Outside>(node, runtime);
}

}  // namespace liushui
