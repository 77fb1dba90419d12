// A shader in no particular language. Printers turn it into GLSL or WGSL and decide nothing.
#pragma once

#include <string>
#include <vector>

#include "shader/interface.h"
#include "shader/intrinsics.h"

namespace texelrt::shader {

// Expressions here have one or four components of float (Float32, Float16), uint (UInt32), bool (Bool) or int (the
// other integer types; a Cast among those changes nothing). Literals may be infinite or NaN. They use only:
//   Literal, Linear, Variable, Parameter, Builtin, Fetch, SharedLoad, Vector, Swizzle, Component, Call, Opaque,
//   Cast, Bitcast, Select,
//   Add, Sub, Mul, Neg, Abs, Less, LessEqual, Equal, And, Or, Not, the bit operations and shifts,
//   Min, Max and Div (the language's built-ins), Reciprocal, Floor, Ceil, Trunc, Round, Sqrt, Exp, Log,
//   DerivativeX and DerivativeY (in control flow that is uniform within a quad),
//   FloorDiv and FloorMod (the language's / and %: neither operand is negative).
// Add, Sub, Mul and Div may mix scalars and vectors. Select has branches of equal width and a scalar condition.
// Comparisons, and the operations on bools and integers, are scalar.

/// Each is an int.
enum class Builtin : uint8_t {
  FragmentX,
  FragmentY,
  GroupX,
  GroupY,
  Thread,  ///< Within its workgroup, which is one-dimensional.
};

struct Statement {
  enum class Kind : uint8_t {
    Comment,      ///< `text`, which never comes from a model.
    Let,          ///< Declares the constant `slot` as `value`.
    Var,          ///< Declares the variable `slot` as `value`.
    Assign,       ///< Variable `slot` = `value`.
    Loop,         ///< `body` for variable `slot` from 0 up to, not including, `value`.
    If,           ///< `body` if `value`.
    Break,        ///< From the innermost loop.
    Return,       ///< From the shader.
    Store,        ///< `value` to render target `slot` (fragment), or to the output at `address` (compute).
    StoreShared,  ///< `value` to workgroup array `slot` at `address`.
    Barrier,      ///< Among a workgroup's threads, for its arrays.
  };
  Kind kind = Kind::Comment;
  int slot = 0;
  ir::Expr value{};
  ir::Expr address{};
  std::vector<Statement> body{};
  std::string text{};
};

struct SharedArray {
  std::string name;
  DataType type = DataType::Float32;
  int componentCount = 4;
  int length = 0;
};

struct Function {
  std::string name;
  std::vector<ir::Expr> arguments;  ///< Variables.
  std::vector<Statement> body;
  ir::Expr result;
};

/// Names never come from a model. They are unique within a function and valid in every language. Identifiers that a
/// printer adds begin with `rt_`.
struct Shader {
  Interface interface;
  bool sampleTextures = false;   ///< Read textures with texture() instead of texelFetch().
  bool hasAtlasOffsets = false;  ///< Coordinates in array textures, the output's too, are relative to uniform offsets.
  bool endsWithUnreachableDiscard = false;  ///< A driver workaround.
  bool usesFineDerivatives = false;         ///< Likewise, in a language that has them.
  std::vector<int> halfInputs;  ///< Inputs whose texels, and the arithmetic on those alone, may have half precision.
  std::vector<SharedArray> sharedArrays;
  std::vector<std::string> variables;  ///< Names, by slot.
  std::vector<Function> functions;     ///< Each after those that it calls.
  std::vector<Statement> body;
  std::vector<std::pair<int, int>> loopParameters;  ///< The Parameter that stands for each LoopIndex, and its loop.
};

}  // namespace texelrt::shader
