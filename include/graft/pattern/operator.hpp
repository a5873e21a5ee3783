#pragma once

#include "graft/ir/builder.hpp"

namespace graft {
namespace detail {
struct AttributeFacts {
  std::string_view name;
  Sort sort = Sort::any;
  bool required = false;
};
struct OpFacts {
  std::string_view name;
  OperandList operands;
  std::span<const AttributeFacts> attributes;
  bool one_result = true;
};
}  // namespace detail
template <class Declaration>
struct Operator : OpSpec {};
}  // namespace graft
