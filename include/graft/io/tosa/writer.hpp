// Writes a graph of legal TOSA as a flatbuffer.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graft/dialect/tosa/validate.hpp"
#include "graft/io/mlir/conventions.hpp"
#include "graft/ir/entry.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_FORMATS)
#include <flatbuffers/flatbuffers.h>

#include "graft/io/tosa/custom.hpp"
#include "graft/io/tosa/layout.hpp"
#include "graft/io/tosa/names.hpp"
#endif

namespace graft {

/// The graph as a `.tosa` file of version 1.0. Refuses one that is not legal TOSA, or that is past 2 GiB.
GRAFT_ENTRY std::string to_tosa(const Graph& graph);

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_FORMATS)

namespace detail::tosa_file {

template <class Rows, std::predicate<typename Rows::value_type> Matches>
std::uint32_t code_in(const Rows& rows, const Matches& matches) {
  const auto found = std::find_if(rows.begin(), rows.end(), matches);
  if (found == rows.end()) {
    decline("a .tosa file cannot hold this");
  }
  return static_cast<std::uint32_t>(found - rows.begin()) + 1;
}

inline std::uint32_t code_of(std::string_view op) {
  return code_in(operators, [&](const Operator& row) { return row.name == op; });
}

inline std::uint32_t code_of(DType dtype) {
  return code_in(element_types, [&](const ElementType& row) { return row.dtype == dtype; });
}

/// Writes one file.
class Writer {
 public:
  /// The bytes live as long as the writer.
  std::string_view write(const Graph& graph) {
    if (graph.functions().size() > 1) {
      decline("a .tosa file holds one function, but the model has ", graph.functions().size());
    }
    // A splat takes its full size here, so a graph that is too large is refused before any is written.
    std::size_t weights = 0;
    check_legal(graph.main(), weights);
    check_size(weights);
    out_ = flatbuffers::FlatBufferBuilder(std::min(weights + (graph.op_id_bound() * 256), largest_file));
    names_of_values_.resize(graph.value_id_bound());
    write_region(graph.main(), std::string(entry_name));

    const Ref stamp = table(
        {{version::major, 1}, {version::minor, 0}, {version::patch, 0}, {version::draft, 0, Form::byte}});
    out_.Finish(table({{root::version, stamp}, {root::regions, list(regions_)}}), identifier);
    return {reinterpret_cast<const char*>(out_.GetBufferPointer()), out_.GetSize()};
  }

 private:
  using Ref = flatbuffers::Offset<void>;
  using Refs = std::vector<Ref>;

  /// FlatBuffers asserts at 2 GiB. The margin holds what is written between two checks.
  static constexpr std::size_t largest_file = (std::size_t{1} << 31) - (std::size_t{1} << 16);

  enum class Form : std::uint8_t { byte, word, offset };

  struct Field {
    Field(int at, Ref target) : slot(at), bits(target.o), form(Form::offset) {}
    Field(int at, std::int64_t number, Form as = Form::word)
        : slot(at), bits(static_cast<std::uint32_t>(number)), form(as) {}

    int slot;
    std::uint32_t bits;
    Form form;
  };

  struct Block {
    Refs operators;
    Refs tensors;
    Refs shapes;
    std::unordered_map<std::string, Ref> variables;
  };

  static std::size_t full_size(const Tensor& elements) {
    return static_cast<std::size_t>(elements.size()) * packed_width(elements.dtype());
  }

  static std::optional<std::string> why_illegal(Op op) {
    return is_written_as_custom(op) ? tosa::detail::object_to_custom(op, {})
                                    : tosa::detail::object_to(op, {});
  }

  static void check_legal(Op op) {
    if (const std::optional<std::string> objection = why_illegal(op)) {
      throw Error(Error::Kind::unsupported, str("a .tosa file holds only legal TOSA: ", *objection),
                  op.place());
    }
  }

  static void check_legal(Region function, std::size_t& weights) {
    for (const Value argument : function.arguments()) {
      check_legal(argument.op());
    }
    for (const Op op : function.ops()) {
      check_legal(op);
      weights += op.is(builtin::constant) ? full_size(*op.result().constant()) : 0;
      for (const Region nested : op.regions()) {
        check_legal(nested, weights);
      }
    }
    require(static_cast<bool>(function.yield()), "a region's results were never set");
    check_legal(function.yield());
  }

  void check_size(std::size_t more) const {
    if (out_.GetSize() + more > largest_file) {
      fail(Error::Kind::limit, "the model is past the limit of 2 GiB for a .tosa file");
    }
  }

  Ref table(const std::vector<Field>& fields) {
    check_size(0);
    const flatbuffers::uoffset_t start = out_.StartTable();
    for (const Field& field : fields) {
      const auto at = flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(field.slot));
      switch (field.form) {
        case Form::byte: out_.AddElement(at, static_cast<std::uint8_t>(field.bits)); break;
        case Form::word: out_.AddElement(at, field.bits); break;
        case Form::offset: out_.AddOffset(at, Ref(field.bits)); break;
      }
    }
    return out_.EndTable(start);
  }

  Ref list(const Refs& elements) {
    check_size(elements.size() * sizeof(flatbuffers::uoffset_t));
    return out_.CreateVector(elements).Union();
  }

  Ref integers(const Ints& elements) {
    return out_.CreateVector(std::vector<std::int32_t>(elements.begin(), elements.end())).Union();
  }

  Ref text(std::string_view content) { return out_.CreateString(content.data(), content.size()).Union(); }

  Ref data(const Tensor& elements) {
    const std::size_t size = full_size(elements);
    check_size(size);
    out_.ForceVectorAlignment(size, 1, data_alignment);
    std::uint8_t* target = nullptr;
    const Ref vector = out_.CreateUninitializedVector(size, 1, &target);
    const std::span<const std::byte> stored = elements.bytes();
    if (elements.is_splat() || stored.size() != size) {
      const std::size_t width = packed_width(elements.dtype());
      const std::size_t stride = elements.is_splat() ? 0 : byte_width(elements.dtype());
      for (std::size_t i = 0; i < size / width; ++i) {
        std::memcpy(target + (i * width), stored.data() + (i * stride), width);
      }
    } else if (size != 0) {
      std::memcpy(target, stored.data(), size);
    }
    return vector;
  }

  [[nodiscard]] Refs names_of(const Values& values) const {
    Refs names;
    for (const Value value : values) {
      names.push_back(names_of_values_[value.id()]);
    }
    return names;
  }

  /// Adds a tensor or a shape to the block's lists.
  void declare(Block& block, Ref name, const Type& type, const Tensor* elements) {
    if (type.dtype() == DType::index) {
      block.shapes.push_back(
          table({{shape::name, name}, {shape::rank, type.size()}, {shape::data, data(*elements)}}));
      return;
    }
    block.tensors.push_back(table({{tensor::name, name},
                                   {tensor::shape, integers(type.shape())},
                                   {tensor::type, code_of(type.dtype())},
                                   {tensor::data, elements == nullptr ? Ref() : data(*elements)}}));
  }

  void add_operator(Block& block, std::uint32_t code, const std::vector<Field>& fields, const Refs& inputs,
                    const Refs& outputs, std::optional<std::uint32_t> attribute_type = {}) {
    block.operators.push_back(
        table({{operation::code, code},
               {operation::attribute, table(fields)},
               {operation::inputs, list(inputs)},
               {operation::outputs, list(outputs)},
               {operation::attribute_type, attribute_type.value_or(code), Form::byte}}));
  }

  Field attribute(Op op, int slot, std::string_view name) {
    if (op.region_count() != 0) {
      const std::string nested = region_names_.take(name);
      write_region(op.region(static_cast<std::size_t>(slot)), nested);
      return {slot, text(nested)};
    }
    const Attribute& value = get_attribute(op.attributes(), name);
    switch (value.sort()) {
      case Sort::boolean: return {slot, value.get<bool>() ? 1 : 0, Form::byte};
      case Sort::integer: return {slot, value.get<std::int64_t>()};
      case Sort::ints: return {slot, integers(value.get<Ints>())};
      case Sort::dtype: return {slot, code_of(value.get<DType>())};
      case Sort::real:
        return {slot, data(Tensor::splat(Type(op.operand(0).dtype(), {}), value.get<double>()))};
      default:
        return {slot, code_in(choices(name), [&](std::string_view row) { return row == value.get<Text>(); })};
    }
  }

  std::vector<Field> fields_of(const CustomCall& call) {
    check_size(call.domain.size() + call.name.size() + call.implementation.size());
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(call.implementation.data());
    return {{custom::name, text(call.name)},
            {custom::domain, text(call.domain)},
            {custom::implementation, out_.CreateVector(bytes, call.implementation.size()).Union()}};
  }

  void write_op(Block& block, Op op) {
    const bool is_call = is_written_as_custom(op);
    std::string_view name = is_call ? "custom" : op.name().substr(op.name().find('.') + 1);
    if (op.is(builtin::constant)) {
      name = op.result().dtype() == DType::index ? "const_shape" : "const";
    }
    for (const Value result : op.results()) {
      Ref& known = names_of_values_[result.id()];
      known = known.IsNull() ? text(tensor_names_.take(name)) : known;
      declare(block, known, result.type(), result.constant());
    }
    if (tosa::detail::is_access(op)) {
      write_access(block, op);
      return;
    }
    const std::uint32_t code = code_of(name);
    std::vector<Field> fields = is_call ? fields_of(custom_call(op)) : std::vector<Field>();
    for (const std::string_view field : operators[code - 1].fields()) {
      fields.push_back(attribute(op, static_cast<int>(fields.size()), field));
    }
    add_operator(block, code, fields, names_of(op.operands()), names_of(op.results()));
  }

  /// A variable is a tensor that is marked as one, and an access is an IDENTITY from it or to it.
  void write_access(Block& block, Op op) {
    const auto [entry, is_new] = block.variables.try_emplace(op.attr<Text>("name"));
    if (is_new) {
      const auto [name, is_first] = names_of_variables_.try_emplace(entry->first);
      name->second = is_first ? text(tensor_names_.take(entry->first)) : name->second;
      entry->second = name->second;
      const Tensor& initial = *op.operand(0).constant();
      block.tensors.push_back(table({{tensor::name, name->second},
                                     {tensor::shape, integers(initial.shape())},
                                     {tensor::type, code_of(initial.dtype())},
                                     {tensor::data, data(initial)},
                                     {tensor::variable_name, text(entry->first)},
                                     {tensor::variable, 1, Form::byte}}));
    }
    const bool reads = op.is(tosa::variable_read);
    const Refs variable{entry->second};
    add_operator(block, code_of("identity"), {}, reads ? variable : names_of({op.operand(1)}),
                 reads ? names_of(op.results()) : variable,
                 code_of(reads ? "variable_read" : "variable_write"));
  }

  Refs take_names(const std::vector<std::string>& wanted) {
    Refs names;
    for (const std::string& name : wanted) {
      check_size(0);
      names.push_back(text(tensor_names_.take(name)));
    }
    return names;
  }

  /// A region's place in the list comes before those of the regions in it, so the entry is the first.
  void write_region(Region source, const std::string& region_name) {
    const std::size_t position = regions_.size();
    regions_.emplace_back();
    Block block;
    const Values arguments = source.arguments();
    const Values results = source.results();
    const Refs inputs = take_names(input_names(source));
    const Refs outputs = take_names(output_names(source));
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      names_of_values_[arguments[i].id()] = inputs[i];
      declare(block, inputs[i], arguments[i].type(), nullptr);
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
      Ref& known = names_of_values_[results[i].id()];
      known = known.IsNull() ? outputs[i] : known;
    }
    for (const Op op : source.ops()) {
      if (!tosa::detail::is_only_initial_value(op)) {
        write_op(block, op);
      }
    }
    // A tensor has one name, so a result that is an argument or an earlier result gets a copy.
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (const Ref known = names_of_values_[results[i].id()]; known.o != outputs[i].o) {
        declare(block, outputs[i], results[i].type(), nullptr);
        add_operator(block, code_of("identity"), {}, {known}, {outputs[i]});
      }
    }
    const Ref name = text(region_name);
    const Ref written = table({{block::name, name},
                               {block::operators, list(block.operators)},
                               {block::tensors, list(block.tensors)},
                               {block::inputs, list(inputs)},
                               {block::outputs, list(outputs)},
                               {block::shapes, list(block.shapes)}});
    regions_[position] = table({{region::name, name}, {region::blocks, list({written})}});
  }

  flatbuffers::FlatBufferBuilder out_;
  Refs regions_;
  Refs names_of_values_;
  std::unordered_map<std::string, Ref> names_of_variables_;
  Names tensor_names_;
  Names region_names_;
};

}  // namespace detail::tosa_file

GRAFT_ENTRY std::string to_tosa(const Graph& graph) {
  return std::string(detail::tosa_file::Writer().write(graph));
}

#endif

}  // namespace graft
