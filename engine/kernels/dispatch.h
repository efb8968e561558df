#pragma once

#include <string>
#include <vector>

#include "engine/kernels/lane_kernels.h"

namespace liushui {

struct InstructionSet {
  std::string name;
  const LaneKernels* kernels = nullptr;
};

/// Those that this CPU can run, narrowest first.
std::vector<InstructionSet> supported_instruction_sets();

/// The one that $LIUSHUI_ISA names (baseline, avx2 or avx512), else the widest supported.
InstructionSet choose_instruction_set();

}  // namespace liushui
