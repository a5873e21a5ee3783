// Grows random TensorFlow graphs, one op at a time, through the samplers of the ops' declarations.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <vector>

#include "graft/dialect/tf.hpp"
#include "graft/rewrite/cleanup.hpp"
#include "graft/verify/check/generate.hpp"

namespace support {

using namespace graft;  // NOLINT(google-build-using-namespace)

/// Elements, and the value of the graph that has them once there is one.
struct Known {
  Tensor elements;
  Value value{};
  bool is_constant = false;
};

/// Draws one op. Its first open operand is `start` where that has the right element type, and the others are
/// earlier values that fit, new inputs or constants.
class NextOp final : public Sampler {
 public:
  NextOp(const OpSpec& spec, const Known& start, const std::vector<Known>& earlier, detail::SplitMix& random)
      : start_(start),
        earlier_(earlier),
        random_(random),
        elements_(random.next(),
                  random.pick({detail::Flavour::plain, detail::Flavour::ties, detail::Flavour::near})) {
    for (const AttributeSpec& declared : spec.attributes()) {
      if (declared.sort == Sort::boolean) {
        attributes.push_back({declared.name, one_in(2)});
      }
    }
    if (spec.sample != nullptr) {
      spec.sample(*this);
    }
    for (std::size_t i = operands.size(); spec.sample == nullptr && i < spec.fixed_operands; ++i) {
      operand(i, wanted()->with(related(wanted()->shape())), {});
    }
  }

  std::map<std::size_t, Known> operands;
  Attributes attributes;
  bool continues = false;

  std::int64_t integer(std::int64_t low, std::int64_t high) override {
    require(low <= high, "there is no such integer");
    return random_.between(low, high);
  }

  Type operand(std::size_t i, const Type& proposed, std::optional<Range> range) override {
    if (!operands.contains(i)) {
      operands.emplace(i, choose(proposed, range));
    }
    return operands.at(i).elements.type();
  }

  Tensor constant(std::size_t i, const Tensor& proposed) override {
    return operands.try_emplace(i, Known{proposed, {}, true}).first->second.elements;
  }

  Attribute attribute(std::string_view name, Attribute proposed) override {
    attributes.push_back({name, proposed});
    return proposed;
  }

  std::size_t list_length(std::size_t proposed) override { return proposed; }
  [[nodiscard]] bool is_free(std::size_t i) const override { return !operands.contains(i); }
  [[nodiscard]] const Type* wanted() const override { return &start_.elements.type(); }

 private:
  static bool lies_in(const Tensor& elements, std::optional<Range> range) {
    const std::vector<double> all = elements.to_vector<double>();
    return !range ||
           std::all_of(all.begin(), all.end(), [&](double x) { return range->low <= x && x <= range->high; });
  }

  Known choose(const Type& proposed, std::optional<Range> range) {
    require(proposed.size() <= 4096 && (!range || range->low <= range->high), "there is no such operand");
    // Samplers that take any rank propose at most 4.
    const std::int64_t rank = start_.elements.type().rank();
    if (!continues && proposed.dtype() == start_.elements.dtype() && (proposed.rank() == rank || rank > 4) &&
        lies_in(start_.elements, range)) {
      continues = true;
      return start_;
    }
    for (const Known& known : earlier_) {
      if (known.elements.type() == proposed && lies_in(known.elements, range) && one_in(3)) {
        return known;
      }
    }
    // The values of i64 must fit in i32.
    const Type drawn = proposed.dtype() == DType::i64 ? proposed.with(DType::i32) : proposed;
    return {elements_.draw(drawn, range).cast(proposed.dtype()), {}, one_in(2)};
  }

  const Known& start_;
  const std::vector<Known>& earlier_;
  detail::SplitMix& random_;
  detail::ElementSource elements_;
};

/// A graph whose inputs and results TOSA can take, with data on which every op is defined and well
/// conditioned. Inside, it may have any type.
class RandomGraph {
 public:
  RandomGraph(std::uint64_t seed, const std::vector<const OpSpec*>& ops, const Kernels& kernels)
      : random_(seed), kernels_(kernels), builder_(graph) {
    known_.push_back(first_value());
    for (std::int64_t left = random_.between(2, 7), attempts = 0; left > 0 && attempts < 200; ++attempts) {
      try {
        grow(*ops[static_cast<std::size_t>(random_.between(0, std::ssize(ops) - 1))]);
        --left;
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the draw is thrown away.
      }
    }
    set_results();
  }

  Graph graph;
  Tensors inputs;

 private:
  Known first_value() {
    const bool is_high = random_.between(1, 6) == 1;
    Shape shape(static_cast<std::size_t>(is_high ? random_.between(5, 8) : random_.between(0, 4)));
    std::generate(shape.begin(), shape.end(), [&] { return random_.between(1, is_high ? 2 : 4); });
    if (!shape.empty() && random_.between(1, 8) == 1) {
      shape[static_cast<std::size_t>(random_.between(0, std::ssize(shape) - 1))] = 0;
    }
    const DType dtype = random_.pick({DType::f32, DType::f32, DType::f32, DType::f16, DType::i32, DType::i64,
                                      DType::i16, DType::i8, DType::u8, DType::boolean});
    Known first{detail::ElementSource(random_.next(), detail::Flavour::plain).draw(Type(dtype, shape), {})};
    first.value = add_leaf(first);
    return first;
  }

  /// An input of a shape that TOSA does not allow is made from one that it does.
  Value add_leaf(const Known& leaf) {
    const Type& type = leaf.elements.type();
    if (leaf.is_constant) {
      return builder_.constant(leaf.elements);
    }
    const bool is_allowed = type.size() > 0 && type.rank() <= 6;
    inputs.push_back(type.size() == 0
                         ? Tensor::splat(type.with(Shape{1}), 0).dense()
                         : leaf.elements.reshaped(is_allowed ? type.shape() : Shape{type.size()}));
    const Value input = builder_.argument(inputs.back().type(), str("in", inputs.size()));
    return is_allowed
               ? input
               : tf::Reshape(builder_, tf::Slice(builder_, input, Ints{0}, Ints{type.size()}), type.shape());
  }

  /// Tries the op in a graph of its own first. Throws if it is no good.
  void grow(const OpSpec& spec) {
    const std::int64_t last = std::ssize(known_) - 1;
    const Known& start = known_[static_cast<std::size_t>(std::min(random_.between(0, 3 * last), last))];
    NextOp next(spec, start, known_, random_);
    require(next.continues || random_.between(1, 8) == 1, "the op is not connected");

    Graph scratch;
    Builder trying(scratch);
    Draft draft{.attributes = next.attributes};
    for (const auto& [index, operand] : next.operands) {
      draft.operands.push_back(operand.is_constant ? trying.constant(operand.elements)
                                                   : trying.argument(operand.elements.type()));
    }
    const Tensors results = evaluate(trying.build(spec, draft), next.operands);

    draft = {.attributes = next.attributes};
    for (const auto& [index, operand] : next.operands) {
      draft.operands.push_back(operand.value ? operand.value : add_leaf(operand));
    }
    Builder located = builder_;
    located.locate({.node = str("node", known_.size()), .op = spec.name});
    const Op op = located.build(spec, draft);
    for (std::size_t i = 0; i < results.size(); ++i) {
      known_.push_back({results[i], op.result(i)});
    }
  }

  Tensors evaluate(Op op, const std::map<std::size_t, Known>& operands) {
    for (const Value result : op.results()) {
      require(result.type().is_static() && result.size() <= 4096, "the result is too large");
    }
    Runtime runtime;
    const std::uint64_t seed = random_.next();
    const auto run = [&](double direction) {
      detail::SplitMix noise(seed);
      Tensors given;
      for (const auto& [index, operand] : operands) {
        const bool is_computed = operand.value && !operand.value.op().is(builtin::argument);
        given.push_back(is_computed ? rounded_otherwise(operand.elements, noise, direction)
                                    : operand.elements);
      }
      return kernels_.evaluate(op, given, runtime);
    };
    Tensors results = run(0);
    for (const Tensor& result : results) {
      // Arithmetic may wrap in the narrow types alone.
      require(!runtime.wrapped ||
                  (byte_width(result.dtype()) <= 2 && !dtypes::floats.contains(op.operand(0).dtype())),
              "it overflows");
    }
    for (const double direction : {1, -1}) {
      const Tensors moved = run(direction);
      for (std::size_t i = 0; i < results.size(); ++i) {
        require_close(results[i], moved[i]);
      }
    }
    return results;
  }

  static double rounding(DType dtype) {
    return dtype == DType::f16 ? 2e-3 : (dtypes::floats.contains(dtype) ? 2e-6 : 0);
  }

  static Tensor rounded_otherwise(const Tensor& tensor, detail::SplitMix& noise, double direction) {
    if (!dtypes::floats.contains(tensor.dtype())) {
      return tensor;
    }
    std::vector<double> elements = tensor.to_vector<double>();
    for (double& element : elements) {
      element += direction * noise.pick({-1.0, -0.6, 0.6, 1.0}) * rounding(tensor.dtype()) *
                 std::max(std::fabs(element), 1.0);
    }
    return Tensor::of(tensor.shape(), elements).cast(tensor.dtype());
  }

  /// Refuses a step or a pole so near that rounding decides the result, and numbers that are not moderate.
  static void require_close(const Tensor& exact, const Tensor& moved) {
    require(exact.type() == moved.type(), "the shape depends on rounding");
    const double largest = dtypes::floats.contains(exact.dtype()) ? 1000 : INT32_MAX;
    for (std::int64_t at = 0; at < exact.size(); ++at) {
      const double size = std::max(std::fabs(exact.at<double>(at)), 1.0);
      require(size <= largest && std::fabs(exact.at<double>(at) - moved.at<double>(at)) <=
                                     10 * rounding(exact.dtype()) * size,
              "the op is ill conditioned");
    }
  }

  /// Every value that nothing uses, and a few that something does.
  void set_results() {
    Values results;
    for (const Known& known : known_) {
      if (known.elements.size() > 0 && (!known.value.is_used() || random_.between(1, 8) == 1)) {
        const bool is_allowed = known.elements.type().rank() <= 6;
        results.push_back(is_allowed ? known.value : tf::Reshape(builder_, known.value, Ints{-1}));
      }
    }
    builder_.set_results(results);
    remove_dead_code(graph);
  }

  detail::SplitMix random_;
  const Kernels& kernels_;
  Builder builder_;
  std::vector<Known> known_;
};

}  // namespace support
