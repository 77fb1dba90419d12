// Pack and Unpack: groups of digits as a stream of bit fields, least significant bit first.
#include <bit>

#include "ops/builders.h"
#include "ops/tensor/families.h"
#include "ops/tensor/operands.h"

namespace texelrt::ops {
namespace {

struct PackedFormat {
  PackedFormat(Context& c, DataType wordType) : wordBits(getBitWidth(wordType)) {
    if (wordType != DataType::UInt8 && wordType != DataType::UInt32)
      failInvalid("the packed type must be uint8 or uint32, not {}", toString(wordType));
    // With `bits`, `radix` and `group_size` stay unread, which is an error.
    if (c.hasAttribute("bits")) {
      const int64_t bits = c.readInt("bits");
      if (bits < 1 || bits > 8) failInvalid("bits must be from 1 to 8, not {}", bits);
      radix = int64_t{1} << bits;
    } else {
      radix = c.readInt("radix");
      groupSize = c.readInt("group_size");
    }
    if (radix < 2 || radix > 256 || groupSize < 1)
      failInvalid("radix must be from 2 to 256 and group_size positive, not {} and {}", radix, groupSize);
    std::vector<int64_t> powers;
    int64_t power = 1;
    while (std::ssize(powers) < groupSize) {
      powers.push_back(power);
      if (__builtin_mul_overflow(power, radix, &power))
        failInvalid("radix^group_size = {}^{} exceeds int64", radix, groupSize);
    }
    groupBits = std::bit_width(static_cast<uint64_t>(power - 1));
    groupType = groupBits <= 32 ? DataType::UInt32 : DataType::UInt64;
    digitWeights = c.graph.constant(Tensor({groupSize}, powers).cast(groupType));
  }

  Dim countWords(Dim digitCount) const { return ceilDiv(ceilDiv(digitCount, groupSize) * groupBits, wordBits); }

  int wordBits;
  int64_t radix;
  int64_t groupSize = 1;
  int groupBits;
  DataType groupType;
  Value digitWeights;
};

/// Shifts the unsigned `x` left by `distance`, or right if that is negative. The result is zero past the type's width.
Expr shiftBySignedDistance(const Expr& x, const Expr& distance) {
  const Expr magnitude = cast(minimum(abs(distance), getBitWidth(x.type()) - 1), x.type());
  return select(abs(distance) < getBitWidth(x.type()), select(distance < 0, x >> magnitude, x << magnitude), 0);
}

/// Regroups the bit stream along `axis` from fields of `fromBits` to `count` fields of `toBits`, padding it with zeros.
Value regroupBits(Graph& graph, Value x, int axis, int fromBits, int toBits, Dim count) {
  const int overlapCount = fromBits % toBits == 0 ? 1 : (toBits + fromBits - 2) / fromBits + 1;
  return graph.map(replaceAt(x.shape(), axis, count), [&](const Index& i) {
    Expr field = ir::literal(x.type(), 0.0);
    for (int overlap = 0; overlap < overlapCount; ++overlap) {
      const Expr source = i[axis] * toBits / fromBits + overlap;
      const Expr bits = shiftBySignedDistance(x.at(replaceAt(i, axis, source)), source * fromBits - i[axis] * toBits);
      field = field | select(source < x.dim(axis), bits, 0);
    }
    return field & ir::literal(x.type(), ir::Scalar{.integer = static_cast<int64_t>(~uint64_t{0} >> (64 - toBits))});
  });
}

Value lowerPack(Context& c) {
  const Value x = requireType(c.getInput(0), DataType::UInt8, "X");
  const int axis = normalizeAxis(c.readInt("axis", -1), x.rank());
  const DataType wordType = readTypeAttribute(c, "output_type", DataType::UInt8);
  const PackedFormat format(c, wordType);
  const Value groups = c.graph.reduce(replaceAt(x.shape(), axis, ceilDiv(x.dim(axis), format.groupSize)),
                                      {format.groupSize}, Combiner::Sum, [&](const Index& i, const Index& k) {
                                        const Expr index = i[axis] * format.groupSize + k[0];
                                        const Expr digit = cast(x.at(replaceAt(i, axis, index)), format.groupType);
                                        return select(index < x.dim(axis), digit * format.digitWeights.at(k), 0);
                                      });
  const Dim wordCount = format.countWords(x.dim(axis));
  return castTo(c.graph, regroupBits(c.graph, groups, axis, format.groupBits, format.wordBits, wordCount), wordType);
}

Value lowerUnpack(Context& c) {
  const Value x = c.getInput(0);
  const int axis = normalizeAxis(c.readInt("axis", -1), x.rank());
  const PackedFormat format(c, x.type());
  const Dim count = c.resolveDim(c.getInput(1));
  if (count < 0 || format.countWords(count) != x.dim(axis))
    failInvalid("count = {} does not match the {} words along axis {}", count, x.dim(axis), axis);
  const Value groups = regroupBits(c.graph, castTo(c.graph, x, format.groupType), axis, format.wordBits,
                                   format.groupBits, ceilDiv(count, format.groupSize));
  return c.graph.map(replaceAt(x.shape(), axis, count), [&](const Index& i) {
    const Expr group = groups.at(replaceAt(i, axis, i[axis] / format.groupSize));
    return cast(group / format.digitWeights.at({i[axis] % format.groupSize}) % format.radix, DataType::UInt8);
  });
}

}  // namespace

Family getPackingFamily() {
  static constexpr std::string_view kNote = "Groups of more than 32 bits run on the host.";
  static constexpr Operator kOperators[] = {
      {"Pack", 29, 1, "axis bits group_size output_type radix", lowerPack, kNote},
      {"Unpack", 29, 2, "axis bits group_size radix", lowerUnpack, kNote},
  };
  return {"Bit packing", kOperators};
}

}  // namespace texelrt::ops
