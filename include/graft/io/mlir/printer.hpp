// Prints a graph as MLIR text: TOSA ops in the form that is asked for, the others in the generic form.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/dialect/tosa/variables.hpp"
#include "graft/io/mlir/conventions.hpp"
#include "graft/ir/builder.hpp"
#include "graft/ir/entry.hpp"
#include "graft/ir/graph.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_FORMATS)
#include "graft/io/mlir/writer.hpp"
#include "graft/io/tosa/custom.hpp"
#endif

namespace graft {
namespace detail::mlir {

/// A lower bound on the size of the graph's MLIR text, and a close one if most of it is weights.
GRAFT_ENTRY std::size_t least_size(const Graph& graph);

/// As `print_mlir`, but each op that is no constant says in `tac.device` who runs it.
GRAFT_ENTRY void print_for_device(const Graph& graph, std::string_view device,
                                  const std::function<void(std::string_view)>& sink);

}  // namespace detail::mlir

/// Hands the graph's MLIR text to `sink` piece by piece, so that large weights are never held twice.
/// The entry function is called `@main`.
GRAFT_ENTRY void print_mlir(const Graph& graph, const std::function<void(std::string_view)>& sink,
                            MlirForm form = MlirForm::custom);

/// The graph's MLIR text.
inline std::string to_mlir(const Graph& graph, MlirForm form = MlirForm::custom) {
  std::string text;
  print_mlir(graph, [&text](std::string_view piece) { text += piece; }, form);
  return text;
}

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_FORMATS)

namespace detail::mlir {

class Printer {
 public:
  Printer(const Graph& graph, const std::function<void(std::string_view)>& sink, MlirForm form,
          std::string_view device = {})
      : graph_(&graph), out_(sink, form), device_(device), numbers_(graph.op_id_bound()) {
    for_each_op(graph, [this](Op op) {
      has_variables_ = has_variables_ || tosa::detail::is_access(op);
      has_tf_ops_ = has_tf_ops_ || is_tf(written_name(op));
      has_tfl_ops_ = has_tfl_ops_ || is_tfl(written_name(op));
    });
  }

  void print() {
    out_.put("module {");
    out_.end_line();
    for (const Variable& variable : variables_of(*graph_)) {
      declaration(variable);
    }
    for (const Region each : graph_->functions()) {
      entry_ = entry_ ? entry_ : graph_->main();
      function(each);
    }
    out_.put('}');
    out_.end_line();
    out_.finish();
  }

 private:
  static std::string_view written_name(Op op) { return is_custom(op) ? CustomCall::op : op.name(); }

  void declaration(const Variable& variable) {
    const Tensor& initial = variable.initial;
    if (out_.is_generic()) {
      out_.put("  \"tosa.variable\"() <{initial_value = ");
      out_.elements(initial);
      out_.put(", sym_name = ");
      out_.quoted(variable.name);
      out_.put(", type = ", initial.dtype(), ", var_shape = ");
      out_.elements(Tensor::of<std::int64_t>({initial.rank()}, initial.shape()).cast(DType::index));
      out_.put("}> : () -> ()");
    } else {
      out_.put("  tosa.variable @");
      out_.name(variable.name);
      out_.put(" = ");
      out_.elements(initial);
    }
    out_.end_line();
  }

  /// Without its first operand, which the declaration holds.
  void access(Op op) {
    const Values written(op.operand_count() - 1, op.operands().back());
    if (out_.is_generic()) {
      generic_head(op.name(), written);
      attributes(op);
      function_type(written, op.results());
    } else {
      out_.put(op.name(), " @");
      out_.name(op.attr<Text>("name"));
      out_.put(written.empty() ? "" : ", ");
      values(written);
      out_.put(" : ");
      out_.type((written.empty() ? op.result() : written[0]).type());
    }
    location(op);
    out_.end_line();
  }

  void function(Region body) {
    next_result_ = next_argument_ = 0;
    out_.put(body == entry_ || body.is_public() ? "  func.func " : "  func.func private ");
    symbol(body.name());
    arguments(body);
    const Values results = body.results();
    const std::vector<std::string>& names = body.result_names();
    const bool bare = results.size() == 1 && names[0].empty() && results[0].type().is_tensor();
    out_.put(bare ? " -> " : " -> (");
    out_.list(results.size(), [&](std::size_t i) {
      out_.type(results[i].type());
      port_name(names[i]);
    });
    out_.put(bare ? " {" : ") {");
    out_.end_line();
    block(body, "return", 2);
    out_.put("  }");
    out_.end_line();
  }

  void symbol(std::string_view name) {
    out_.put('@');
    out_.name(name == entry_.name() ? "main" : name);
  }

  void arguments(Region region) {
    const Values all = region.arguments();
    out_.put('(');
    out_.list(all.size(), [&](std::size_t i) {
      numbers_[all[i].op().id()] = next_argument_++;
      value(all[i]);
      out_.put(": ");
      out_.type(all[i].type());
      region.owner() ? location(all[i].op()) : port_name(all[i].op().location().node);
    });
    out_.put(')');
  }

  void port_name(std::string_view name) {
    if (!name.empty()) {
      out_.put(" {", name_attribute, " = ");
      out_.quoted(name);
      out_.put('}');
    }
  }

  void location(Op op) {
    if (const std::string_view node = op.location().node; !node.empty()) {
      out_.put(" loc(");
      out_.quoted(node);
      out_.put(')');
    }
  }

  void indent(std::size_t depth) { out_.put(std::string(2 * depth, ' ')); }

  void value(Value of) {
    const Op op = of.op();
    out_.put(op.is(builtin::argument) ? "%arg" : "%", numbers_[op.id()]);
    if (op.result_count() > 1) {
      out_.put('#', of.index());
    }
  }

  void values(const Values& all) {
    out_.list(all.size(), [&](std::size_t i) { value(all[i]); });
  }

  void types(const Values& all) {
    out_.list(all.size(), [&](std::size_t i) { out_.type(all[i].type()); });
  }

  void function_type(const Values& operands, const Values& results) {
    const bool bare = results.size() == 1 && !results[0].type().element().starts_with('(');
    out_.put(" : (");
    types(operands);
    out_.put(bare ? ") -> " : ") -> (");
    types(results);
    out_.put(bare ? "" : ")");
  }

  void generic_head(std::string_view name, const Values& operands) {
    out_.quoted(name);
    out_.put('(');
    values(operands);
    out_.put(')');
  }

  void block(Region region, std::string_view terminator, std::size_t depth) {
    for (const Op op : region.ops()) {
      if (!has_variables_ || !tosa::detail::is_only_initial_value(op)) {
        statement(op, depth);
      }
    }
    if (terminator == no_terminator) {
      return;
    }
    const Values results = region.results();
    indent(depth);
    if (region.owner() && (terminator != "tosa.yield" || out_.is_generic())) {
      generic_head(terminator, results);
      function_type(results, {});
    } else {
      out_.put(terminator, results.empty() ? "" : " ");
      values(results);
      out_.put(results.empty() ? "" : " : ");
      types(results);
    }
    out_.end_line();
  }

  void statement(Op op, std::size_t depth) {
    indent(depth);
    if (op.result_count() != 0) {
      numbers_[op.id()] = next_result_++;
      out_.put('%', numbers_[op.id()], op.result_count() > 1 ? str(':', op.result_count()) : "", " = ");
    }
    if (tosa::detail::is_declarable(op)) {
      access(op);
      return;
    }
    const Values operands = op.operands();
    if (op.is(builtin::constant)) {
      constant(op.result());
    } else if (has_custom_form(op)) {
      out_.put(written_name(op), ' ');
      values(operands);
      attributes(op);
    } else {
      generic_head(written_name(op), operands);
      nested_regions(op, depth);
      attributes(op);
    }
    function_type(operands, op.results());
    location(op);
    out_.end_line();
  }

  [[nodiscard]] bool has_custom_form(Op op) const {
    const bool is_known = is_tosa(op.name()) && op.spec().is_declared() && !tosa::detail::is_access(op);
    return !out_.is_generic() && op.region_count() == 0 && (is_known || is_written_as_custom(op));
  }

  static bool is_used_by_tosa(Value of) {
    for (Use use = of.first_use(); use; use = use.next()) {
      if (is_tosa(written_name(use.user()))) {
        return true;
      }
    }
    return false;
  }

  void constant(Value result) {
    const Tensor& elements = *result.constant();
    const bool is_shape = elements.dtype() == DType::index;
    const bool is_bare = is_shape && !out_.is_generic();
    if (is_shape) {
      out_.put(is_bare ? "tosa.const_shape {values = " : "\"tosa.const_shape\"() <{values = ");
    } else if (elements.type().is_quantized() && !is_used_by_tosa(result)) {
      out_.put("\"tfl.pseudo_qconst\"() <{qtype = ");
      out_.type(elements.type());
      out_.put(", value = ");
    } else if (has_tfl_ops_ && !is_used_by_tosa(result)) {
      out_.put("\"tfl.pseudo_const\"() <{value = ");
    } else if (has_tf_ops_ && !is_used_by_tosa(result)) {
      out_.put("\"tf.Const\"() <{value = ");
    } else {
      // TOSA has no empty tensors.
      out_.put(elements.size() == 0 ? "\"arith.constant\"() <{value = " : "\"tosa.const\"() <{values = ");
    }
    out_.elements(elements.with(Quantization()));
    out_.put(is_bare ? "}" : "}>");
  }

  void nested_regions(Op op, std::size_t depth) {
    if (op.region_count() == 0) {
      return;
    }
    out_.put(" (");
    out_.list(op.region_count(), [&](std::size_t i) {
      const Region region = op.region(i);
      out_.put('{');
      out_.end_line();
      if (!region.arguments().empty()) {
        indent(depth);
        out_.put("^bb0");
        arguments(region);
        out_.put(':');
        out_.end_line();
      }
      const Location read =
          region.yield() && !op.spec().is_declared() ? region.yield().location() : Location{};
      const bool was_read = read.line != 0 && !read.op.empty();
      block(region, was_read ? std::string(read.op) : usual_terminator(op.name()), depth + 1);
      indent(depth);
      out_.put('}');
    });
    out_.put(')');
  }

  void custom_attributes(Op op) {
    const Attributes all = custom_call(op).attributes();
    out_.put(" {");
    out_.list(all.size(), [&](std::size_t i) {
      out_.put(all[i].name, " = ");
      out_.attribute(all[i].value);
    });
    out_.put('}');
  }

  void attributes(Op op) {
    if (is_custom(op)) {
      custom_attributes(op);
      return;
    }
    bool any = false;
    for (const NamedAttribute& each : op.attributes()) {
      const AttributeSpec* declared = op.spec().find_attribute(each.name);
      if (declared == nullptr || declared->implied == AttributeSpec::Implied::no ||
          (is_tfl(op.name()) && declared->implied == AttributeSpec::Implied::by_result_count)) {
        out_.put(any ? ", " : " {");
        any = true;
        out_.name(each.name);
        out_.put(" = ");
        if (declared != nullptr && is_tfl(op.name())) {
          tfl_attribute(each.name, each.value);
        } else if (!is_tosa(op.name()) || !tosa_attribute(op, each.name, each.value)) {
          attribute(each.value);
        }
      }
    }
    if (op.name() == "tfl.quantize" && op.spec().is_declared()) {
      out_.put(std::exchange(any, true) ? ", qtype = " : " {qtype = ");
      out_.type(op.result().type());
    }
    if (!device_.empty() && find_attribute(op.attributes(), "tac.device") == nullptr) {
      out_.put(std::exchange(any, true) ? ", tac.device = " : " {tac.device = ");
      out_.quoted(device_);
    }
    out_.put(any ? "}" : "");
  }

  void attribute(const Attribute& held) {
    const Symbol* function_name = held.get_if<Symbol>();
    function_name != nullptr ? symbol(function_name->name) : out_.attribute(held);
  }

  void tfl_attribute(std::string_view name, const Attribute& held) {
    const Text* text = held.get_if<Text>();
    const auto* integer = held.get_if<std::int64_t>();
    if (name == "mode" && text != nullptr && is_word(*text)) {
      out_.put("#tfl<mirror_pad_attr ", *text, '>');
    } else if (integer != nullptr && std::in_range<std::int32_t>(*integer)) {
      out_.put(*integer, " : i32");
    } else {
      attribute(held);
    }
  }

  /// Prints the attribute if TOSA spells it in a way of its own.
  bool tosa_attribute(Op op, std::string_view name, const Attribute& held) {
    const Text* text = held.get_if<Text>();
    if (const Ints* ints = held.get_if<Ints>()) {
      out_.put(name == "perms" ? "array<i32" : "array<i64", ints->empty() ? "" : ": ");
      out_.list(ints->size(), [&](std::size_t i) { out_.put((*ints)[i]); });
      out_.put('>');
    } else if (held.sort() == Sort::integer) {
      out_.put(held.get<std::int64_t>(), " : i32");
    } else if (held.sort() == Sort::real && op.operand_count() != 0 &&
               dtypes::numbers.contains(op.operand(0).dtype())) {
      out_.number(held.get<double>(), op.operand(0).dtype());
    } else if (text != nullptr && is_word(*text) && !tosa_enumeration(name).empty()) {
      out_.put(has_custom_form(op) ? *text : str("#tosa.", tosa_enumeration(name), '<', *text, '>'));
    } else {
      return false;
    }
    return true;
  }

  const Graph* graph_;
  Writer out_;
  std::string_view device_;
  Region entry_;
  std::vector<std::uint32_t> numbers_;  // Of each op's results, by its id.
  std::uint32_t next_result_ = 0;
  std::uint32_t next_argument_ = 0;
  bool has_variables_ = false;
  bool has_tf_ops_ = false;
  bool has_tfl_ops_ = false;
};

GRAFT_ENTRY std::size_t least_size(const Graph& graph) {
  std::size_t size = 0;
  for_each_op(graph, [&size](Op op) {
    size += op.is(builtin::constant) ? Writer::hex_digits(*op.result().constant()) : 0;
  });
  return size;
}

GRAFT_ENTRY void print_for_device(const Graph& graph, std::string_view device,
                                  const std::function<void(std::string_view)>& sink) {
  Printer(graph, sink, MlirForm::custom, device).print();
}

}  // namespace detail::mlir

GRAFT_ENTRY void print_mlir(const Graph& graph, const std::function<void(std::string_view)>& sink,
                            MlirForm form) {
  detail::mlir::Printer(graph, sink, form).print();
}

#endif

}  // namespace graft
