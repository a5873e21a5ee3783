// The ops that name functions, and others that reading must know but no dialect can declare: their types
// are those of a function, or are strings.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "graft/ir/graph.hpp"

namespace graft::detail {

/// How a kind of op runs the functions that it names.
struct CallForm {
  enum class Kind : std::uint8_t {
    call,    // Runs its function on the operands.
    branch,  // The first operand is a condition, and the functions are for true and for false.
    choice,  // The first operand is the number of a function.
    loop,    // The functions are the condition and the body.
  };

  std::string_view op;
  Kind kind;
  std::array<std::string_view, 2> attributes;

  /// The attribute that names function number `index`. A choice has any number of them.
  [[nodiscard]] std::string attribute(std::size_t index) const {
    return kind == Kind::choice ? str(attributes[0], index) : std::string(attributes.at(index));
  }
};

namespace call_forms {
inline constexpr CallForm call{"func.call", CallForm::Kind::call, {"callee"}};
inline constexpr CallForm branch{"tf.If", CallForm::Kind::branch, {"then_branch", "else_branch"}};
inline constexpr CallForm choice{"graft.case", CallForm::Kind::choice, {"branch"}};
inline constexpr CallForm loop{"tf.While", CallForm::Kind::loop, {"cond", "body"}};
inline constexpr std::array all{call,
                                branch,
                                choice,
                                loop,
                                CallForm{"tf.PartitionedCall", CallForm::Kind::call, {"f"}},
                                CallForm{"tf.StatefulPartitionedCall", CallForm::Kind::call, {"f"}},
                                CallForm{"tf.LegacyCall", CallForm::Kind::call, {"f"}}};
}  // namespace call_forms

/// Of a loop: the positions of the operands that its body must hand on unchanged, such as resources.
inline constexpr std::string_view invariant_attribute = "graft.invariant";

/// Null if the op runs no function.
inline const CallForm* call_form(Op op) {
  if (!op.spec().is_declared()) {
    for (const CallForm& form : call_forms::all) {
      if (op.name() == form.op) {
        return &form;
      }
    }
  }
  return nullptr;
}

/// The names of the functions that it runs.
inline std::vector<std::string_view> callees_of(Op op, const CallForm& form) {
  std::vector<std::string_view> names;
  if (form.kind == CallForm::Kind::choice) {
    for (const NamedAttribute& attribute : op.attributes()) {
      if (attribute.name == form.attribute(names.size())) {
        names.emplace_back(attribute.value.get<Symbol>().name);
      }
    }
    return names;
  }
  for (const std::string_view attribute : form.attributes) {
    if (!attribute.empty()) {
      names.emplace_back(op.attr<Symbol>(attribute).name);
    }
  }
  return names;
}

/// This also sees through the copies of lists and resources, which are opaque.
inline bool is_copy_of(Value copy, Value original) {
  while (copy != original && copy.op().name() == "tf.Identity" && copy.op().operand_count() == 1) {
    copy = copy.op().operand(0);
  }
  return copy == original;
}

inline constexpr std::string_view assertion_op = "tf.Assert";

inline bool is_assertion(Op op) { return op.result_count() == 0 && op.name() == assertion_op; }

/// A constant that graft cannot hold, such as an assertion's message. It is opaque, but has no effect.
inline bool is_carried_constant(Op op) { return op.result_count() == 1 && op.name() == "tf.Const"; }

}  // namespace graft::detail
