#pragma once

#include <string>
#include <vector>

#include "engine/kernels/lane_kernels.h"

namespace liushui {

struct InstructionSet {
  std::string name;
  const LaneKernels* kernels = nullptr;
};

/// The instruction sets that this CPU can run, narrowest first.
std::vector<InstructionSet> supported_instruction_sets();

/// The instruction set that $LIUSHUI_ISA names (baseline, avx2 or avx512), else the widest
/// supported.
InstructionSet choose_instruction_set();

}  // namespace liushui
