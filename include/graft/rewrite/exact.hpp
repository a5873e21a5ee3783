// Decides `if_exact`: runs both sides of a rewrite on every input that they can have.
//
// Both must work element by element, so that shapes do not matter. Each input then gets an axis of its own
// with all its values, and a last axis holds each set of numbers that the constants have at some position.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "graft/ir/builder.hpp"
#include "graft/ir/kernel.hpp"

namespace graft::detail {

/// The element of a tensor of this shape that is broadcast to `position` of `whole`.
inline std::span<const std::byte> bytes_at(const Tensor& elements, const Shape& whole,
                                           std::int64_t position) {
  std::int64_t index = 0;
  std::int64_t stride = 1;
  for (std::int64_t k = 1; k <= elements.rank() && !elements.is_splat(); ++k) {
    const std::int64_t size = whole.end()[-k];
    index += elements.dim(-k) == 1 ? 0 : position % size * stride;
    stride *= elements.dim(-k);
    position /= size;
  }
  const std::size_t width = byte_width(elements.dtype());
  return elements.bytes().subspan(static_cast<std::size_t>(index) * width, width);
}

class ExactnessTest {
 public:
  explicit ExactnessTest(const Kernels& kernels) : kernels_(kernels), builder_(scratch_) {}

  /// Declines unless the two agree. `created` are the ops of the new side, producers first.
  void run(Value old, Value replacement, std::span<const Op> created) {
    for (const Op op : created) {
      fold(op);
    }
    // The new side goes first: the old values that it uses are where the old side starts from, too.
    const Id first_new = created.empty() ? no_id : created.front().id();
    explore(replacement, first_new);
    explore(old, 0);
    lay_out();
    const Tensor expected = evaluate(old);
    const Tensor actual = evaluate(replacement);
    if (expected != actual && !agree_when_broadcast(expected, actual)) {
      decline("it is not exact with these constants");
    }
  }

 private:
  /// Whether an operand is the same for all elements, as a table or a zero point is.
  static bool is_setting(Op op, std::size_t i) {
    const OpSpec& spec = op.spec();
    return (spec.has(Trait::looks_up) && i > 0) || (!spec.variadic && i >= spec.operands.required());
  }

  static bool can_enter(Op op) {
    return op.result_count() == 1 && op.is_pure() &&
           (op.spec().is_pointwise() || op.spec().has(Trait::copies));
  }

  [[nodiscard]] const Tensor* constant(Value value) const {
    const auto found = folded_.find(value.id());
    return found != folded_.end() ? &found->second : value.constant();
  }

  /// Only for ops whose work is no more than their size.
  void fold(Op op) {
    const bool moves = op.result_count() == 1 && op.is_pure() && op.spec().is_declared() &&
                       op.spec().fact(0, op.operand_count()).role == OperandRole::moved;
    Tensors operands;
    for (const Value operand : op.operands()) {
      if (const Tensor* elements = constant(operand);
          elements != nullptr && elements->size() <= limits::exact_work) {
        operands.push_back(*elements);
      }
    }
    if ((moves || can_enter(op)) && operands.size() == op.operand_count()) {
      require_few(op.result().size(), limits::exact_work, "elements in a constant");
      folded_.emplace(op.result().id(), kernels_.evaluate(op, operands, runtime_).front());
    }
  }

  /// Sorts what the value depends on into constants and inputs. It enters the ops from `first` on.
  void explore(Value value, Id first) {
    if (!seen_.insert(value.id()).second) {
      return;
    }
    require_few(std::ssize(seen_), limits::exact_values, "values");
    if (value.type().quantization().is_per_channel()) {
      decline(value.type(), " has a scale for each channel");
    }
    const Op op = value.op();
    if (constant(value) != nullptr) {
      constants_.push_back(value);
    } else if (op.id() < first || !can_enter(op)) {
      inputs_.push_back(value);
    } else {
      for (std::size_t i = 0; i < op.operand_count(); ++i) {
        if (!is_setting(op, i)) {
          explore(op.operand(i), first);
        } else if (constant(op.operand(i)) == nullptr) {
          decline("a setting of ", op.name(), " is not constant");
        }
      }
    }
  }

  static void require_few(std::int64_t count, std::int64_t most, const char* what) {
    if (count > most) {
      decline("it would have to be tried with more than ", most, ' ', what);
    }
  }

  /// The shape that all constants broadcast to, but for those that hold one number.
  [[nodiscard]] Shape shape_of_constants() const {
    Shape whole;
    for (const Value each : constants_) {
      const std::optional<Shape> both = broadcast(whole, constant(each)->is_uniform() ? whole : each.shape());
      if (!both || each.size() == 0) {
        decline("the constant ", each.type(), " does not go with the others");
      }
      whole = *both;
    }
    return whole;
  }

  /// One position for each set of numbers that the constants have there.
  [[nodiscard]] Ints telling_positions(const Shape& whole) const {
    require_few(element_count(whole), limits::exact_work, "elements in a constant");
    std::vector<const Tensor*> varied;
    for (const Value each : constants_) {
      if (!constant(each)->is_uniform()) {
        varied.push_back(constant(each));
      }
    }
    std::set<std::vector<std::byte>> met;
    Ints positions;
    for (std::int64_t position = 0; position < element_count(whole); ++position) {
      std::vector<std::byte> numbers;
      for (const Tensor* elements : varied) {
        std::ranges::copy(bytes_at(*elements, whole, position), std::back_inserter(numbers));
      }
      if (met.insert(std::move(numbers)).second) {
        positions.push_back(position);
      }
    }
    return positions;
  }

  static std::int64_t count_values(const Type& type) {
    if (!(DType::boolean | DType::i8 | DType::u8 | DType::i16).contains(type.dtype())) {
      decline("an input of ", type.dtype(), " has too many values to try");
    }
    return type.dtype() == DType::boolean ? 2 : std::int64_t{1} << (8 * byte_width(type.dtype()));
  }

  void lay_out() {
    const Shape whole = shape_of_constants();
    const Ints positions = telling_positions(whole);
    Shape line(inputs_.size() + 1, 1);
    line.back() = std::ssize(positions);
    grid_ = line;
    for (std::size_t k = 0; k < inputs_.size(); ++k) {
      grid_[k] = count_values(inputs_[k].type());
      require_few(element_count(grid_), limits::exact_work, "inputs");
      Shape shape = line;
      shape[k] = grid_[k];
      Ints numbers(static_cast<std::size_t>(element_count(shape)));
      std::ranges::generate(numbers, [&, next = std::int64_t{0}]() mutable { return next++ / line.back(); });
      const Tensor all = Tensor::of<std::int64_t>(shape, numbers).cast(inputs_[k].dtype());
      known_.emplace(inputs_[k].id(), all.with(inputs_[k].type().quantization()));
    }
    for (const Value each : constants_) {
      known_.emplace(each.id(),
                     picked(*constant(each), whole, positions, line).with(each.type().quantization()));
    }
  }

  static Tensor picked(const Tensor& elements, const Shape& whole, const Ints& positions, const Shape& line) {
    const Tensor source = elements.is_uniform() ? elements.repeated({}) : elements;
    std::vector<std::byte> bytes;
    for (const std::int64_t position : positions) {
      std::ranges::copy(bytes_at(source, whole, position), std::back_inserter(bytes));
    }
    return Tensor::from_bytes(Type(elements.dtype(), line), bytes);
  }

  Tensor operand_for(Op op, std::size_t i) {
    const Value operand = op.operand(i);
    const bool is_by_channel = i > 0 && op.spec().has(Trait::by_channel);
    if (is_setting(op, i) || (is_by_channel && constant(operand) != nullptr && operand.size() == 1)) {
      return *constant(operand);
    }
    const Tensor laid_out = evaluate(operand);
    return is_by_channel ? laid_out.reshaped({laid_out.size()}) : laid_out;
  }

  Tensor evaluate(Value value) {
    if (const auto found = known_.find(value.id()); found != known_.end()) {
      return found->second;
    }
    const Op op = value.op();
    Tensors operands;
    Values holders;
    for (std::size_t i = 0; i < op.operand_count(); ++i) {
      holders.push_back(builder_.constant(operands.emplace_back(operand_for(op, i))));
    }
    const Op copy = builder_.create(op.spec(), holders, op.attributes());
    return known_.emplace(value.id(), kernels_.evaluate(copy, operands, runtime_).front()).first->second;
  }

  /// For a side that does without some input.
  [[nodiscard]] bool agree_when_broadcast(const Tensor& expected, const Tensor& actual) const {
    bool agree = expected.shape() != actual.shape();
    for (std::int64_t k = 0, count = element_count(grid_); agree && k < count; ++k) {
      agree = std::ranges::equal(bytes_at(expected, grid_, k), bytes_at(actual, grid_, k));
    }
    return agree;
  }

  const Kernels& kernels_;
  Runtime runtime_;
  Graph scratch_;
  Builder builder_;
  std::map<Id, Tensor> folded_;  // What the new side computes from constants alone.
  std::set<Id> seen_;
  Values constants_;
  Values inputs_;
  Shape grid_;
  std::map<Id, Tensor> known_;  // Values on the grid.
};

}  // namespace graft::detail
