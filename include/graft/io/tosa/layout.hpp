// Where a `.tosa` file of version 1.0 keeps things. The reader and the writer both go by these tables.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "graft/ir/dtype.hpp"

namespace graft::detail::tosa_file {

inline constexpr const char* identifier = "TOSA";
/// The name of the entry region, and of its block.
inline constexpr std::string_view entry_name = "main";
/// Raw elements start at a multiple of this, and some writers pad them to one.
inline constexpr std::size_t data_alignment = 8;

// The slots of each table's fields.
// clang-format off
namespace root { inline constexpr int version = 0, regions = 1; }
namespace version { inline constexpr int major = 0, minor = 1, patch = 2, draft = 3; }
namespace region { inline constexpr int name = 0, blocks = 1; }
namespace block { inline constexpr int name = 0, operators = 1, tensors = 2, inputs = 3, outputs = 4, shapes = 5; }
namespace operation { inline constexpr int code = 0, attribute_type = 1, attribute = 2, inputs = 3, outputs = 4; }
namespace tensor { inline constexpr int name = 0, shape = 1, type = 2, data = 3, variable = 4, unranked = 5, variable_name = 6, offset = 7; }
namespace shape { inline constexpr int name = 0, rank = 1, data = 2; }
namespace custom { inline constexpr int name = 0, domain = 1, implementation = 2; }
// clang-format on

/// An operator, by MLIR's name, with the fields of its attribute table in the order of their slots.
/// A field holds the op's attribute of that name, whose sort decides how it is stored. In an op with regions,
/// each holds a region's name.
struct Operator {
  std::string_view name;
  std::array<std::string_view, 5> slots{};

  [[nodiscard]] constexpr std::span<const std::string_view> fields() const {
    return {slots.begin(), std::find(slots.begin(), slots.end(), "")};
  }
};

/// An operator's position, from 1, is its code and also the type of its attribute table.
// clang-format off
inline constexpr auto operators = std::to_array<Operator>({
    {"argmax", {"axis", "nan_mode"}},
    {"avg_pool2d", {"kernel", "stride", "pad", "acc_type"}},
    {"conv2d", {"pad", "stride", "dilation", "local_bound", "acc_type"}},
    {"conv3d", {"pad", "stride", "dilation", "local_bound", "acc_type"}},
    {"depthwise_conv2d", {"pad", "stride", "dilation", "local_bound", "acc_type"}},
    {"fft2d", {"inverse", "local_bound"}}, {"matmul"},
    {"max_pool2d", {"kernel", "stride", "pad", "nan_mode"}},
    {"rfft2d", {"local_bound"}},
    {"transpose_conv2d", {"out_pad", "stride", "local_bound", "acc_type"}},
    {"clamp", {"min_val", "max_val", "nan_mode"}}, {"erf"}, {"sigmoid"}, {"tanh"},
    {"add"}, {"arithmetic_right_shift", {"round"}}, {"bitwise_and"}, {"bitwise_or"}, {"bitwise_xor"}, {"intdiv"},
    {"logical_and"}, {"logical_left_shift"}, {"logical_right_shift"}, {"logical_or"}, {"logical_xor"},
    {"maximum", {"nan_mode"}}, {"minimum", {"nan_mode"}}, {"mul"}, {"pow"}, {"sub"}, {"table"},
    {"abs"}, {"bitwise_not"}, {"ceil"}, {"clz"}, {"cos"}, {"exp"}, {"floor"}, {"log"}, {"logical_not"},
    {"negate"}, {"reciprocal"}, {"rsqrt"}, {"sin"},
    {"select"}, {"equal"}, {"greater"}, {"greater_equal"},
    {"reduce_all", {"axis"}}, {"reduce_any", {"axis"}},
    {"reduce_max", {"axis", "nan_mode"}}, {"reduce_min", {"axis", "nan_mode"}},
    {"reduce_product", {"axis"}}, {"reduce_sum", {"axis"}},
    {"concat", {"axis"}}, {"pad"}, {"reshape"}, {"reverse", {"axis"}}, {"slice"}, {"tile"}, {"transpose", {"perms"}},
    {"gather"}, {"scatter"}, {"resize", {"mode"}}, {"cast"},
    {"rescale", {"scale32", "rounding_mode", "per_channel", "input_unsigned", "output_unsigned"}},
    {"const"}, {"identity"}, {"custom"},
    {"cond_if", {"then_graph", "else_graph"}}, {"while_loop", {"cond_graph", "body_graph"}},
    {"variable"}, {"variable_write"}, {"variable_read"}, {"const_shape"},
});
// clang-format on

struct ElementType {
  std::string_view name;
  DType dtype = DType::opaque;  ///< For those that graft lacks.
};

/// A type's position, from 1, is its code.
// clang-format off
inline constexpr auto element_types = std::to_array<ElementType>({
    {"BOOL", DType::boolean}, {"INT4"}, {"INT8", DType::i8}, {"INT16", DType::i16}, {"INT32", DType::i32},
    {"INT48", DType::i48}, {"FP32", DType::f32}, {"FP16", DType::f16}, {"BF16"}, {"SHAPE"},
    {"FP8E4M3"}, {"FP8E5M2"},
});
// clang-format on

/// The values of a text attribute. A value's position, from 1, is its code.
inline std::span<const std::string_view> choices(std::string_view attribute) {
  static constexpr std::string_view nan[] = {"PROPAGATE", "IGNORE"};
  static constexpr std::string_view resize[] = {"NEAREST_NEIGHBOR", "BILINEAR"};
  static constexpr std::string_view rounding[] = {"SINGLE_ROUND", "INEXACT_ROUND", "DOUBLE_ROUND"};
  if (attribute == "rounding_mode") {
    return rounding;
  }
  return attribute == "nan_mode" ? nan : resize;
}

}  // namespace graft::detail::tosa_file
