// Turns the operators of a TFLite subgraph into `tfl` ops, and IF and WHILE into `tf` ops with regions.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "graft/io/tflite/attributes.hpp"
#include "graft/io/tflite/custom_options.hpp"
#include "graft/io/tflite/dependencies.hpp"
#include "graft/io/tflite/forms.hpp"
#include "graft/io/tflite/lists.hpp"
#include "graft/io/tflite/mediapipe.hpp"
#include "graft/io/tflite/refusals.hpp"
#include "graft/io/tflite/variables.hpp"
#include "graft/ir/builder.hpp"
#include "graft/ir/selection.hpp"

namespace graft::detail::tflite {

/// Declines a custom operator that mixes floats and quantised tensors.
inline void check_unmixed(const Values& operands, const Types& results) {
  Types types = results;
  for (const Value operand : operands) {
    if (operand) {
      types.push_back(operand.type());
    }
  }
  const auto any = [&](bool (*holds)(const Type&)) { return std::any_of(types.begin(), types.end(), holds); };
  if (any([](const Type& type) { return type.is_quantized(); }) &&
      any([](const Type& type) { return dtypes::floats.contains(type.dtype()); })) {
    decline("a custom operator that mixes floats and quantised tensors is not supported");
  }
}

/// Imports one subgraph into one region.
class Importer {
 public:
  Importer(Model& model, const Subgraph& graph, const Dialect& dialect, const Selection& selection,
           Refusals& refusals, Builder builder, std::int64_t depth = 0)
      : model_(&model),
        graph_(&graph),
        dialect_(&dialect),
        selection_(&selection),
        refusals_(&refusals),
        builder_(builder),
        depth_(depth),
        values_(graph.tensors.size()) {}

  /// The values of `outputs`, where `arguments` are those of `inputs`. Only what they need is read.
  Values import(const TensorIds& inputs, const Values& arguments, const TensorIds& outputs) && {
    require(inputs.size() == arguments.size(), "a subgraph takes ", inputs.size(), " inputs, but is given ",
            arguments.size());
    // A caller may read the variables that a branch or a loop writes.
    const Effects is_effect =
        effects_of(*model_, *graph_, depth_ != 0 || has_state(*model_, *graph_, inputs, outputs));
    std::vector<bool> wanted = needed_tensors(*graph_, inputs, outputs, is_effect);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      require(!values_[inputs[i]], "one tensor is two inputs");
      values_[inputs[i]] = arguments[i];
      wanted[inputs[i]] = false;
    }
    for (const Operator& op : graph_->operators) {
      if (is_effect(op) ||
          std::any_of(op.outputs.begin(), op.outputs.end(), [&](TensorId id) { return wanted[id]; })) {
        import_or_note(op, wanted);
      }
    }
    return values(outputs);
  }

 private:
  /// Reads on past an operator that is not supported, so that one error can name every kind of them.
  void import_or_note(const Operator& op, const std::vector<bool>& wanted) {
    try {
      import(op, wanted);
    } catch (const Error& error) {
      // TFLite runs some forms that a declaration rejects. Damage stops the stand-in too.
      if (error.kind() == Error::Kind::unsupported) {
        refusals_->add(op, error);
      } else if (error.kind() != Error::Kind::invalid || !selection_->on_unsupported) {
        throw;
      }
      stand_in_for(op, wanted, error);
    }
  }

  /// That of its first result, or else of its last operand.
  [[nodiscard]] std::string_view name_of(const Operator& op) const {
    const TensorId last = op.inputs.empty() ? no_tensor : op.inputs.back();
    const TensorId id = op.outputs.empty() ? last : op.outputs.front();
    return id == no_tensor ? "" : graph_->tensor(id).name();
  }

  void stand_in_for(const Operator& op, const std::vector<bool>& wanted, const Error& refusal) {
    Description description = describe(*model_, op);
    Values operands;
    Ints absent;
    for (const TensorId id : op.inputs) {
      if (id == no_tensor) {
        absent.push_back(std::ssize(operands) + std::ssize(absent));
      } else {
        operands.push_back(carried_value(id));
      }
    }
    if (!absent.empty()) {
      description.attributes.push_back({"graft.absent_operands", std::move(absent)});
    }
    Types types;
    for (const TensorId id : op.outputs) {
      types.push_back(graph_->tensor(id).carried_type());
    }
    define(op, wanted, opaque(name_of(op), std::move(description), operands, types, refusal));
  }

  void define(const Operator& op, const std::vector<bool>& wanted, Op made) {
    for (std::size_t i = 0; i < op.outputs.size(); ++i) {
      if (const TensorId id = op.outputs[i]; is_state(id)) {
        assign_tensor(builder_, *graph_, id, made.result(i));
      } else if (wanted[id]) {
        require(!values_[id], "result ", i, " has been read or written before");
        values_[id] = made.result(i);
      }
    }
  }

  /// A variable tensor that is an input is no state, since each call sets it.
  [[nodiscard]] bool is_state(TensorId id) const {
    return id != no_tensor && !values_[id] && graph_->tensor(id).is_variable();
  }

  /// An op that updates variable tensors gives their new values after the file's own results, in the order
  /// of its operands.
  Op with_updates(const Operator& op, Op made, Types results) {
    const TensorIds updated =
        made.result_count() > results.size() ? variables_among(*graph_, op.inputs) : TensorIds();
    for (const TensorId id : updated) {
      results.push_back(graph_->tensor(id).stated_type());
    }
    checked(made, results);
    for (std::size_t i = 0; i < updated.size(); ++i) {
      if (const Value value = made.result(op.outputs.size() + i); is_state(updated[i])) {
        assign_tensor(builder_, *graph_, updated[i], value);
      } else {
        values_[updated[i]] = value;
      }
    }
    return made;
  }

  Op on_resource(const Operator& op, std::string_view builtin, std::string_view node) {
    const Values operands = supported_values(op.inputs);
    require_present(operands);
    builder_.locate({.node = node, .op = builder_.opaque_spec(op_name(builtin)).name});
    if (builtin != "CALL_ONCE") {
      return resource_op(builder_, builtin, op.options(builtin), operands, stated_types(op.outputs));
    }
    require(operands.empty() && op.outputs.empty(), "takes no operand and has no result");
    const Region body = region(op.options(builtin).scalar<std::uint32_t>(0), {}, Role::branch);
    return builder_.create_opaque(resources::call_once, {}, {}, {}, {&body, 1});
  }

  Op on_list(const Operator& op, std::string_view name, std::string_view node) {
    const Values operands = supported_values(op.inputs);
    require_present(operands);
    builder_.locate({.node = node, .op = name});
    return builder_.create_opaque(name, operands, stated_types(op.outputs),
                                  list_attributes(model_->custom_options(op)));
  }

  /// A constant that graft cannot hold keeps its bytes in an opaque op.
  Value carried_value(TensorId id) {
    try {
      Builder builder = builder_;
      return is_state(id) ? handle_of(builder, *graph_, id) : values({id}).front();  // The op may update it.
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::unsupported) {
        throw;
      }
      const TensorEntry tensor = graph_->tensor(id);
      const Description bytes{"tfl.pseudo_bytes", {{"bytes", model_->buffers().raw(tensor)}}};
      return values_[id] = opaque(tensor.name(), bytes, {}, {tensor.carried_type()}, error).result();
    }
  }

  Op opaque(std::string_view node, Description description, const Values& operands, const Types& types,
            const Error& refusal) {
    const std::string_view name = builder_.opaque_spec(description.name).name;
    builder_.locate({.node = node, .op = name});
    description.attributes.push_back(unsupported(refusal));
    const Op made = builder_.create_opaque(name, operands, types, std::move(description.attributes));
    if (selection_->on_unsupported) {
      selection_->on_unsupported(Error(Error::Kind::unsupported, refusal.cause(), made.place()));
    }
    return made;
  }

  void import(const Operator& op, const std::vector<bool>& wanted) {
    const std::string_view node = name_of(op);
    std::string_view builtin;
    try {
      if (const OpSpec* spec =
              model_->is_custom(op) ? find_custom(*dialect_, model_->custom_name(op)) : nullptr) {
        builtin = spec->name;
        define(op, wanted, custom(op, *spec, node));
        return;
      }
      if (model_->is_custom(op) && model_->custom_name(op) == mediapipe_convolution) {
        builtin = mediapipe_convolution;
        define(op, wanted, mediapipe(op, node));
        return;
      }
      if (model_->is_custom(op) && is_on_list(model_->custom_name(op))) {
        builtin = builder_.opaque_spec(flex_op_name(model_->custom_name(op))).name;
        define(op, wanted, on_list(op, builtin, node));
        return;
      }
      builtin = model_->builtin(op);
      if (is_on_resource(builtin)) {
        define(op, wanted, on_resource(op, builtin, node));
        return;
      }
      if (builtin == "DENSIFY") {
        define(op, wanted, densified(op, node));
        return;
      }
      define(op, wanted,
             builtin == "IF" || builtin == "WHILE" ? control(op, builtin, node) : plain(op, builtin, node));
    } catch (const Error& error) {
      throw error.at(
          str(model_->file_name(), ": node ", quote(node), builtin.empty() ? "" : str(" (", builtin, ')')));
    }
  }

  /// An absent tensor has no value.
  Values values(const TensorIds& ids) {
    Values all;
    for (const TensorId id : ids) {
      if (is_state(id)) {
        all.push_back(read_tensor(builder_, *graph_, id));
        continue;
      }
      if (id != no_tensor && !values_[id]) {
        values_[id] = constant(graph_->tensor(id));
      }
      all.push_back(id == no_tensor ? Value() : values_[id]);
    }
    return all;
  }

  /// Declines the type of an operand even if an opaque op has already given it a value.
  Values supported_values(const TensorIds& ids) {
    for (const TensorId id : ids) {
      if (id != no_tensor && values_[id] && !values_[id].op().spec().is_declared() &&
          values_[id].constant() == nullptr) {
        std::ignore = graph_->tensor(id).stated_type();
      }
    }
    return values(ids);
  }

  Value constant(const TensorEntry& tensor) {
    std::optional<Tensor> elements = model_->buffers().elements(tensor);
    const std::string_view name = tensor.name();
    if (!elements) {
      fail("tensor ", quote(name),
           " has no data, and is neither an input nor the result of an earlier operator");
    }
    builder_.locate({.node = name, .op = "tfl.pseudo_const"});
    const std::optional<TensorEntry::Blocks> blocks = tensor.blocks();
    return builder_.constant(
        blocks ? about_tensor(tensor.name(), [&] { return dequantized(*elements, *blocks); })
               : *std::move(elements));
  }

  Tensor dequantized(const Tensor& stored, const TensorEntry::Blocks& blocks) {
    if (blocks.zero_points > 0) {
      decline("blocks with zero points are not supported");
    }
    const auto id = static_cast<TensorId>(blocks.scales);
    const std::optional<Tensor> scales =
        id < graph_->tensors.size() ? model_->buffers().elements(graph_->tensor(id)) : std::nullopt;
    if (!scales) {
      fail("the scales of its blocks are not a constant");
    }
    model_->buffers().spend_on_copy(stored);
    selection_->tell(std::string(dynamic_range_note));
    return scaled_by_blocks(stored, *scales, blocks.size);
  }

  [[nodiscard]] Types stated_types(const TensorIds& ids) const {
    Types types;
    for (const TensorId id : ids) {
      types.push_back(graph_->tensor(id).stated_type());
    }
    return types;
  }

  [[nodiscard]] const OpSpec& spec_of(std::string_view name, std::string_view why_not = "") const {
    const OpSpec* spec = dialect_->find(name);
    if (spec == nullptr) {
      decline("this operator is not supported", why_not.empty() ? "" : ": ", why_not);
    }
    return *spec;
  }

  Op plain(const Operator& op, std::string_view builtin, std::string_view node) {
    const OpSpec& spec = spec_of(op_name(builtin), why_undeclared(builtin));
    Values operands = supported_values(op.inputs);
    const Types results = builtin == "GATHER" && op.outputs.size() == 1
                              ? Types{graph_->tensor(op.outputs[0]).unpacked_type()}
                              : stated_types(op.outputs);
    const flat::Table options = op.options(builtin);
    builder_.locate({.node = node, .op = spec.name});
    if (state_count(spec) != 0) {
      supply_empty_operands(op, spec, operands);
    }
    if (builtin == "RESHAPE") {
      supply_shape(operands, options);
    }
    return in_any_form(op, {&spec, operands, attributes_of(spec, options_of(builtin), options, results),
                            results, wide_sum_type(builtin, options)});
  }

  Op in_any_form(const Operator& op, const Given& given) {
    return with_updates(op, create_in_declared_form({builder_, *dialect_}, given, *selection_),
                        given.results);
  }

  Op mediapipe(const Operator& op, std::string_view node) {
    const Values operands = supported_values(op.inputs);
    builder_.locate({.node = node, .op = "tfl.transpose_conv"});
    return in_any_form(op, as_transpose_conv({builder_, *dialect_}, operands, stated_types(op.outputs),
                                             model_->custom_options(op)));
  }

  /// Every constant is dense once it is read.
  Op densified(const Operator& op, std::string_view node) {
    const Values operands = supported_values(op.inputs);
    const Types results = stated_types(op.outputs);
    require(operands.size() == 1 && results.size() == 1 && operands[0] && operands[0].constant() != nullptr,
            "takes one constant, and has one result");
    builder_.locate({.node = node, .op = "tfl.pseudo_const"});
    return checked(builder_.constant(operands[0].constant()->with(results[0].quantization())).op(), results);
  }

  Op custom(const Operator& op, const OpSpec& spec, std::string_view node) {
    const Values operands = supported_values(op.inputs);
    const Types results = stated_types(op.outputs);
    require_present(operands);
    check_unmixed(operands, results);
    if (op.table.scalar<std::int8_t>(Operator::custom_format_slot) != 0 ||
        op.table.scalar<std::uint64_t>(Operator::outside_options_size_slot) != 0) {
      decline("its options are in another format than FlexBuffers, or lie outside the flatbuffer");
    }
    builder_.locate({.node = node, .op = spec.name});
    return checked(builder_.create(spec, operands, custom_attributes(spec, model_->custom_options(op))),
                   results);
  }

  /// A recurrent layer takes an empty tensor for each operand that is left out. An integer LSTM's
  /// intermediates follow as further ones.
  void supply_empty_operands(const Operator& op, const OpSpec& spec, Values& operands) {
    require(operands.size() <= spec.fixed_operands, "takes ", spec.fixed_operands, " operands, but has ",
            operands.size());
    const auto empty = [&](const Type& type) {
      return builder_.constant(Tensor::splat(type.with(Shape{0}), 0));
    };
    operands.resize(spec.fixed_operands);
    for (Value& operand : operands) {
      operand = operand ? operand : empty(Type(DType::f32, {}));
    }
    if (spec.variadic && operands[0].type().is_quantized()) {
      for (const Type& intermediate : stated_types(graph_->intermediates(op))) {
        operands.push_back(empty(intermediate));
      }
    }
  }

  /// As in TFLite, the option counts unless the second input is a vector of int32, and [0] means a scalar.
  void supply_shape(Values& operands, const flat::Table& options) {
    require(operands.size() == 1 || operands.size() == 2, "takes 1 or 2 operands, but has ", operands.size());
    operands.resize(2);
    const Value given = operands[1];
    if (given && given.dtype() == DType::i32 && (!given.type().is_ranked() || given.type().rank() == 1)) {
      return;
    }
    std::vector<std::int32_t> sizes = options.numbers<std::int32_t>(0);
    if (sizes.size() == 1 && sizes[0] == 0) {
      sizes.clear();
    }
    operands[1] = builder_.constant(Tensor::of({std::ssize(sizes)}, sizes));
  }

  /// Holds the inferred types of the results against the stated ones, and keeps what both say.
  static Op checked(Op op, const Types& stated) {
    require(stated.size() == op.result_count(), "has ", op.result_count(), " results, not ", stated.size());
    for (std::size_t i = 0; i < stated.size(); ++i) {
      const Type inferred = op.result(i).type();
      if (inferred.dtype() == stated[i].dtype() && inferred.quantization() != stated[i].quantization()) {
        op.erase();
        decline("result ", i, " is said to be ", stated[i],
                ", but this operator cannot requantise: it gives ", inferred);
      }
      op.result(i).set_type(merge_result(i, stated[i], inferred));
    }
    return op;
  }

  Op control(const Operator& op, std::string_view builtin, std::string_view node) {
    const bool is_loop = builtin == "WHILE";
    const OpSpec& spec = spec_of(is_loop ? "tf.WhileRegion" : "tf.IfRegion");
    Values operands = supported_values(op.inputs);
    const Types results = stated_types(op.outputs);
    if (std::any_of(results.begin(), results.end(), [](const Type& type) { return type.is_quantized(); })) {
      decline("quantised results of a branch or a loop are not supported");
    }
    require_present(operands);
    require(!operands.empty(), "has no operands");
    const flat::Table options = op.options(builtin);
    builder_.locate({.node = node, .op = spec.name});
    // A branch uses the values outside it, and the condition stays the only operand.
    const Values passed(operands.begin() + 1, operands.end());
    if (!is_loop) {
      operands = {scalar_condition(builder_, {operands[0]})};
    }
    const std::vector<Region> regions{
        region(options.scalar<std::uint32_t>(0), passed, is_loop ? Role::condition : Role::branch),
        region(options.scalar<std::uint32_t>(1), passed, is_loop ? Role::body : Role::branch)};
    return checked(builder_.create(spec, operands, {}, regions), results);
  }

  /// TFLite reads the one element of a condition, while the `tf` ops take any vector as true.
  Value scalar_condition(Builder& builder, const Values& condition) const {
    require(condition.size() == 1 && condition[0].dtype() == DType::boolean,
            "the condition is not one boolean");
    if (condition[0].type().is_ranked() && condition[0].type().rank() == 0) {
      return condition[0];
    }
    const Values operands{condition[0], builder.constant(Tensor::of<std::int32_t>({0}, {}))};
    return builder.create(spec_of("tf.Reshape"), operands).result();
  }

  enum class Role : std::uint8_t { branch, condition, body };

  Region region(std::size_t index, const Values& passed, Role role) {
    if (depth_ + 1 >= limits::nesting) {
      fail(Error::Kind::limit, "subgraphs call themselves, or are nested past the limit of ",
           limits::nesting);
    }
    const Subgraph callee = model_->subgraph(index);
    Builder inner = builder_.new_region();
    Values arguments = role == Role::branch ? passed : Values();
    for (std::size_t i = 0; role != Role::branch && i < callee.inputs.size(); ++i) {
      arguments.push_back(inner.argument(callee.tensor(callee.inputs[i]).stated_type()));
    }
    const Values results = Importer(*model_, callee, *dialect_, *selection_, *refusals_, inner, depth_ + 1)
                               .import(callee.inputs, arguments, callee.outputs);
    inner.set_results(role == Role::condition ? Values{scalar_condition(inner, results)} : results);
    return inner.region();
  }

  Model* model_;
  const Subgraph* graph_;
  const Dialect* dialect_;
  const Selection* selection_;
  Refusals* refusals_;
  Builder builder_;
  std::int64_t depth_;
  Values values_;  // By tensor.
};

}  // namespace graft::detail::tflite
