#include "engine/kernels/dispatch.h"

#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/base/text.h"

namespace liushui {

std::vector<InstructionSet> supported_instruction_sets() {
  std::vector<InstructionSet> sets{{"baseline", &kBaselineKernels}};
#ifdef LIUSHUI_X86_KERNELS
  if (__builtin_cpu_supports("avx2")) sets.push_back({"avx2", &kAvx2Kernels});
  if (__builtin_cpu_supports("avx512f")) sets.push_back({"avx512", &kAvx512Kernels});
#endif
  return sets;
}

InstructionSet choose_instruction_set() {
  const std::vector<InstructionSet> sets = supported_instruction_sets();
  const std::optional<std::string> forced = environment_variable("LIUSHUI_ISA");
  if (!forced) return sets.back();
  std::vector<std::string> names;
  for (const InstructionSet& set : sets) {
    if (set.name == lower_case(*forced)) return set;
    names.push_back(set.name);
  }
  fail("LIUSHUI_ISA is '", *forced, "', but this CPU runs only: ", join(names, ", "), ".");
}

}  // namespace liushui
