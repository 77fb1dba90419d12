// Dims and guards as plain data: the integer program that a plan evaluates for each run's dynamic dimensions.
#pragma once

#include <optional>
#include <unordered_map>

#include "ir/symbol.h"

namespace texelrt::ir {

/// A literal, or the result of an instruction of a ShapeProgram.
struct Extent {
  Extent() = default;
  template <std::integral T>
  Extent(T value) : literal(static_cast<int64_t>(value)) {}  // NOLINT: implicit

  int64_t literal = 0;
  int instruction = -1;

  bool isDynamic() const { return instruction >= 0; }
  bool operator==(const Extent&) const = default;
};
using Extents = std::vector<Extent>;

/// Text in which each "{}" stands for the next of `arguments`.
struct ExtentText {
  std::string format;
  Extents arguments{};
};

struct ShapeProgram {
  struct Instruction {
    ShapeOperation operation;
    Extents operands;  ///< Literals or earlier instructions.
  };
  struct Guard {
    Relation relation = Relation::Equal;
    Extent left;
    Extent right;
  };

  std::vector<Instruction> instructions;
  std::vector<Guard> guards;
};

/// The results of a ShapeProgram. An empty one resolves literals only.
class ExtentValues {
 public:
  /// Returns nothing if a guard fails.
  static std::optional<ExtentValues> evaluate(const ShapeProgram& program, std::span<const int64_t> variables);

  int64_t operator[](const Extent& extent) const {
    return extent.isDynamic() ? results_.at(extent.instruction) : extent.literal;
  }
  Shape operator[](const Extents& extents) const;
  std::string operator[](const ExtentText& text) const;
  bool operator==(const ExtentValues&) const = default;

 private:
  std::vector<int64_t> results_;
};

class ShapeProgramBuilder {
 public:
  Extent addExtent(const Dim& dim);
  Extents addExtents(const Dims& dims);
  ExtentText addText(const DimText& text) { return {text.format, addExtents(text.arguments)}; }
  ShapeProgram finish(std::span<const GuardRecorder::Guard> guards) &&;

 private:
  ShapeProgram program_;
  std::unordered_map<Dim, Extent, DimIdentity, DimIdentity> extents_;
};

}  // namespace texelrt::ir
