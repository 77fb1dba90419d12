// Turns fused kernels into the passes of a PassGraph: schedules each, and lays out its constants and its output.
#pragma once

#include "compiler/pass_graph.h"

namespace texelrt::compiler {

/// While kernels are fused, the slots of their loads number the tensors of the whole graph. This class owns that
/// numbering.
class PassBuilder {
 public:
  PassBuilder(PassGraph& passes, const Target& target) : passes_(passes), target_(target) {}

  // Each returns a slot.
  int addConstant(ir::Value constant, int elementBits);
  int addDeviceTensor(DeviceTensor tensor, DataType type);
  /// Adds the passes that compute `kernel`. `origins` are its ONNX nodes.
  int addKernel(Kernel kernel, const LayoutPreference& preference, const std::vector<int>& origins);
  /// Makes the output of the last pass a history of its tensor, of which the pass writes slice `sliceIndex`.
  void redirectLastPass(const texture::Layout& history, const ir::Expr& sliceIndex);

  const Operand& getOperand(int slot) const { return slots_[slot].operand; }
  int getDeviceTensor(int slot) const { return slots_[slot].deviceTensor; }
  /// The samplers or buffers that a shader needs for `loads`.
  int countBindings(std::span<const ir::Expr> loads) const;

 private:
  struct Slot {
    Operand operand;
    int deviceTensor = -1;  ///< A constant has one for each layout that its consumers choose.
    ir::Value constant{};
  };
  /// Everything that a schedule depends on. Identical layers have equal keys, and share one ScheduledKernel.
  struct KernelKey {
    Kernel kernel;
    std::vector<Operand> operands;
    LayoutPreference preference;

    bool operator==(const KernelKey&) const = default;
    Hash hash() const;
  };

  void splitToFitBindings(Kernel& kernel, const std::vector<int>& origins);
  /// An operand of a ScheduledKernel.
  struct WeightUse {
    int kernel;
    int slot;
  };

  int addWeight(ir::Value constant, WeightUse use);
  bool changeGatheredLayout(int deviceTensor, const texture::Layout& layout);

  PassGraph& passes_;
  const Target& target_;
  std::vector<Slot> slots_;
  std::unordered_map<KernelKey, int, MemberHash> kernelIndices_;
  std::unordered_map<int, std::vector<int>> weightsByValueId_;
  std::unordered_map<int, std::vector<WeightUse>> usesByWeight_;
  std::unordered_map<int, int> passCountsByKernel_;
};

}  // namespace texelrt::compiler
