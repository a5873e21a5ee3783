// Reads a TOSA flatbuffer, and type-checks each operator against the types that the file states.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "graft/io/mlir/conventions.hpp"
#include "graft/ir/builder.hpp"
#include "graft/ir/entry.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_FORMATS)
#include "graft/io/flatbuffer.hpp"
#include "graft/io/implied.hpp"
#include "graft/io/tosa/custom.hpp"
#include "graft/io/tosa/layout.hpp"
#endif

namespace graft {

/// The graph in the bytes of a `.tosa` file of version 1.0. `file_name` names them in messages.
GRAFT_ENTRY Graph parse_tosa(std::string_view bytes, const std::string& file_name, const Dialect& dialect);

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_FORMATS)

namespace detail::tosa_file {

/// Text, or a GraphDef's first name, may spell the identifier too. But neither starts with the offset of a
/// root table, which is small and aligned.
inline bool has_identifier(std::string_view bytes) {
  return bytes.size() >= 8 && bytes.substr(4, 4) == identifier && bytes[0] % 4 == 0 &&
         bytes.substr(0, 4).find('\0') != std::string_view::npos;
}

inline void check_version(const flat::Table& stamp) {
  require(static_cast<bool>(stamp), "the file states no version");
  const auto number = [&](int slot) { return stamp.scalar<std::int32_t>(slot, -1); };
  const bool is_draft = stamp.scalar<bool>(version::draft, true);
  if (number(version::major) != 1 || number(version::minor) != 0 || is_draft) {
    decline("this is TOSA ", number(version::major), '.', number(version::minor), '.', number(version::patch),
            is_draft ? " (draft)" : "", ", and graft reads only the released 1.0");
  }
}

inline DType dtype_of(std::uint32_t code) {
  require(code != 0 && code <= element_types.size(), "TOSA 1.0 has no element type ", code);
  const ElementType& row = element_types[code - 1];
  if (row.dtype == DType::opaque) {
    decline("graft has no element type ", row.name);
  }
  return row.dtype;
}

inline Type tensor_type(const flat::Table& declared) {
  const Type type(dtype_of(declared.scalar<std::uint32_t>(tensor::type)),
                  declared.numbers<std::int32_t, std::int64_t>(tensor::shape));
  if (!type.is_static() || declared.scalar<bool>(tensor::unranked)) {
    decline("the shape is not static");
  }
  return type;
}

inline Tensor elements_of(const Type& type, std::string_view bytes) {
  const std::size_t size = static_cast<std::size_t>(type.size()) * packed_width(type.dtype());
  const bool is_padded = bytes.size() == (size + data_alignment - 1) / data_alignment * data_alignment;
  Tensor elements = unpacked(type, std::as_bytes(std::span(is_padded ? bytes.substr(0, size) : bytes)));
  return elements.is_uniform() ? elements.repeated(type.shape()) : elements;
}

/// Nothing for a `nan_mode` that is left unknown where there can be no NaN.
inline std::optional<Attribute> attribute_of(const flat::Table& stored, int slot,
                                             const AttributeSpec& declared, DType input) {
  switch (declared.sort) {
    case Sort::boolean: return stored.scalar<bool>(slot);
    case Sort::integer: return stored.scalar<std::int32_t>(slot);
    case Sort::ints: return stored.numbers<std::int32_t, std::int64_t>(slot);
    case Sort::dtype: return dtype_of(stored.scalar<std::uint32_t>(slot));
    case Sort::real: return elements_of(Type(input, {}), stored.bytes(slot)).at<double>(0);
    default: break;
  }
  const auto code = stored.scalar<std::uint32_t>(slot);
  if (code == 0 && declared.name == "nan_mode" && !dtypes::floats.contains(input)) {
    return std::nullopt;
  }
  const std::span<const std::string_view> names = choices(declared.name);
  require(code != 0 && code <= names.size(), "attribute '", declared.name, "' cannot be ", code);
  return names[code - 1];
}

/// What the blocks of one file share.
struct Source {
  const flat::File& file;
  const Dialect& dialect;
  /// By their own names, and a region's first block by the region's name.
  std::unordered_map<std::string_view, flat::Table> blocks{};
};

/// Fills one region from one block.
class BlockReader {
 public:
  BlockReader(const Source& source, Builder builder, std::int64_t depth)
      : source_(source), builder_(builder), depth_(depth) {}

  void read(std::string_view block_name) {
    const auto found = source_.blocks.find(block_name);
    require(found != source_.blocks.end(), "there is no region ", quote(block_name));
    if (depth_ > limits::nesting) {
      fail(Error::Kind::limit, "regions are nested past the limit of ", limits::nesting);
    }
    const flat::Table& stored = found->second;
    declare(stored.tables(block::tensors), false);
    declare(stored.tables(block::shapes), true);
    for (const std::string_view name : stored.strings(block::inputs)) {
      Entry& input = entry(name);
      require(!input.value && !input.is_shape, "input ", quote(name), " is a shape, or is listed twice");
      if (input.is_variable()) {
        decline("input ", quote(name), " is a variable");
      }
      input.value = builder_.argument(type_of(name), name);
    }
    read_operators(stored.tables(block::operators));
    Values results;
    std::vector<std::string> names;
    for (const std::string_view name : stored.strings(block::outputs)) {
      require(!entry(name).is_shape, "output ", quote(name), " is a shape");
      results.push_back(value(name));
      names.emplace_back(name);
    }
    builder_.set_results(results, std::move(names));
  }

 private:
  struct Step {
    enum class State : std::uint8_t { waiting, entered, done };

    flat::Table stored;
    std::vector<std::string_view> inputs;
    std::vector<std::string_view> outputs;
    State state = State::waiting;
  };

  /// A tensor or a shape.
  struct Entry {
    flat::Table declared;
    bool is_shape = false;
    Step* producer = nullptr;
    Value value{};  ///< Of a variable, its initial value.

    [[nodiscard]] bool is_variable() const { return !is_shape && declared.scalar<bool>(tensor::variable); }
  };

  /// What a table costs in memory, roughly, against the file's budget.
  static constexpr std::size_t table_cost = 128;

  void declare(const std::vector<flat::Table>& tables, bool are_shapes) {
    for (const flat::Table& declared : tables) {
      source_.file.spend(table_cost, declared.offset());
      const std::string_view name = declared.string(are_shapes ? shape::name : tensor::name);
      if (!entries_.emplace(name, Entry{declared, are_shapes}).second) {
        throw Error(Error::Kind::invalid, str(quote(name), " is declared twice"), declared.place());
      }
    }
  }

  Entry& entry(std::string_view name) {
    const auto found = entries_.find(name);
    if (found == entries_.end()) {
      fail("there is no tensor ", quote(name));
    }
    return found->second;
  }

  /// A read or a write of a variable. One that has no data promises nothing until it is written, so zeros
  /// serve.
  Op access(std::string_view op, std::string_view name, Values operands) {
    const OpSpec* spec = source_.dialect.find(op);
    if (spec == nullptr) {
      decline("the dialect lacks ", op);
    }
    Entry& variable = entry(name);
    const std::string_view given = variable.declared.string(tensor::variable_name);
    const std::string_view own_name = given.empty() ? name : given;
    if (!variable.value) {
      const bool is_blank = variable.declared.bytes(tensor::data).empty();
      variable.value = builder_.constant(is_blank ? Tensor::splat(type_of(name), 0) : stored_elements(name));
    }
    source_.file.spend(own_name.size(), variable.declared.offset());
    operands.insert(operands.begin(), variable.value);
    return builder_.create(*spec, operands, {{"name", own_name}});
  }

  Value value(std::string_view name) {
    if (entry(name).is_variable()) {
      return access("tosa.variable_read", name, {}).result();
    }
    const Value found = entry(name).value;
    if (!found) {
      fail("tensor ", quote(name), " is never computed, or depends on itself");
    }
    return found;
  }

  Type type_of(std::string_view name) {
    const Entry& found = entry(name);
    try {
      return found.is_shape ? Type(DType::index, {found.declared.scalar<std::uint32_t>(shape::rank)})
                            : tensor_type(found.declared);
    } catch (const Error& error) {
      throw error.at(str(found.declared.place(), ": tensor ", quote(name)));
    }
  }

  /// The format does not order operators, so each is read after those that it takes from.
  void read_operators(const std::vector<flat::Table>& tables) {
    for (const flat::Table& stored : tables) {
      source_.file.spend(table_cost, stored.offset());
      steps_.push_back({stored, stored.strings(operation::inputs), stored.strings(operation::outputs)});
    }
    std::vector<Step*> stack;
    for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
      stack.push_back(&*step);
      for (const std::string_view name : step->outputs) {
        Entry& output = entry(name);
        if (!output.is_variable() && (output.value || std::exchange(output.producer, &*step) != nullptr)) {
          throw Error(Error::Kind::invalid, str(quote(name), " is defined twice"), step->stored.place());
        }
      }
    }
    while (!stack.empty()) {
      Step& step = *stack.back();
      if (step.state == Step::State::waiting) {
        step.state = Step::State::entered;
        push_producers(step, stack);
        continue;
      }
      stack.pop_back();
      if (std::exchange(step.state, Step::State::done) == Step::State::entered) {
        read_operator(step);
      }
    }
  }

  void push_producers(const Step& step, std::vector<Step*>& stack) {
    for (const std::string_view name : step.inputs) {
      Step* producer = entry(name).producer;
      if (producer != nullptr && producer->state == Step::State::waiting) {
        stack.push_back(producer);
      }
    }
  }

  void read_operator(const Step& step) {
    const std::string_view node = step.outputs.empty() ? "" : step.outputs.front();
    const auto code = step.stored.scalar<std::uint32_t>(operation::code);
    if (code == 0 || code > operators.size()) {
      throw Error(Error::Kind::invalid, str("TOSA 1.0 has no operator ", code), step.stored.place());
    }
    const Operator& row = operators[code - 1];
    try {
      builder_.locate({.node = node, .op = {}});
      const Values results = results_of(step, row, code);
      for (std::size_t i = 0; i < results.size(); ++i) {
        if (entry(step.outputs[i]).is_variable()) {
          access("tosa.variable_write", step.outputs[i], {results[i]});
        } else {
          entry(step.outputs[i]).value = results[i];
        }
      }
    } catch (const Error& error) {
      throw error.at(str(step.stored.place(), ": node ", quote(node), " (tosa.", row.name, ')'));
    }
  }

  Values results_of(const Step& step, const Operator& row, std::uint32_t code) {
    if (row.name.starts_with("const")) {
      return {constant(step, row)};
    }
    const bool is_one_to_one = step.inputs.size() == 1 && step.outputs.size() == 1;
    const bool is_access = is_one_to_one && (row.name == "identity" || row.name.starts_with("variable_")) &&
                           (entry(step.inputs[0]).is_variable() || entry(step.outputs[0]).is_variable());
    if (is_access) {
      const Value moved = value(step.inputs[0]);
      merge_result(0, type_of(step.outputs[0]), moved.type());
      return {moved};
    }
    if (row.name.starts_with("variable")) {
      decline("graft reads a variable only as a tensor that is marked as one, with a copy for each access");
    }
    return create(step, row, code).results();
  }

  Value constant(const Step& step, const Operator& row) {
    require(step.inputs.empty() && step.outputs.size() == 1, "takes no operand and has one result");
    const Entry& output = entry(step.outputs[0]);
    require(output.is_shape == (row.name == "const_shape"), "cannot give a ",
            output.is_shape ? "shape" : "tensor");
    return builder_.constant(stored_elements(step.outputs[0]));
  }

  Tensor stored_elements(std::string_view name) {
    const Entry& output = entry(name);
    if (!output.is_shape && output.declared.scalar<std::uint64_t>(tensor::offset) > 1) {
      decline("graft does not read weights that are stored after the flatbuffer");
    }
    const std::string_view bytes = output.declared.bytes(output.is_shape ? shape::data : tensor::data);
    source_.file.spend(bytes.size(), output.declared.offset());
    return elements_of(type_of(name), bytes);
  }

  Op create(const Step& step, const Operator& row, std::uint32_t code) {
    const OpSpec* spec = source_.dialect.find(str("tosa.", row.name));
    const bool is_call = row.name == "custom";
    if (spec == nullptr && !is_call) {
      decline("graft does not know this operator");
    }
    Draft draft;
    Types stated;
    for (const std::string_view name : step.inputs) {
      draft.operands.push_back(value(name));
    }
    for (const std::string_view name : step.outputs) {
      stated.push_back(type_of(name));
    }
    const auto kind = step.stored.scalar<std::uint8_t>(operation::attribute_type);
    require(kind == code || (kind == 0 && row.fields().empty()), "has the attributes of another operator");
    const flat::Table stored = kind == 0 ? flat::Table() : step.stored.table(operation::attribute);
    if (is_call) {
      return create_custom(builder_, source_.dialect, read_call(stored), draft.operands, stated);
    }
    draft.attributes = implied_attributes(*spec, stated);
    read_attributes(stored, row, *spec, draft);
    return builder_.create(*spec, draft.operands, std::move(draft.attributes), draft.regions, &stated);
  }

  [[nodiscard]] CustomCall read_call(const flat::Table& stored) const {
    require(static_cast<bool>(stored), "does not say which operator it is");
    CustomCall call{Text(stored.string(custom::domain)), Text(stored.string(custom::name)),
                    Text(stored.bytes(custom::implementation))};
    source_.file.spend(call.domain.size() + call.name.size() + call.implementation.size(), stored.offset());
    return call;
  }

  void read_attributes(const flat::Table& stored, const Operator& row, const OpSpec& spec, Draft& draft) {
    int slot = 0;
    for (const std::string_view field : row.fields()) {
      if (spec.regions != 0) {
        const Builder nested = builder_.new_region();
        BlockReader(source_, nested, depth_ + 1).read(stored.string(slot));
        draft.regions.push_back(nested.region());
      } else {
        const AttributeSpec* declared = spec.find_attribute(field);
        require(declared != nullptr, "there is no attribute '", field, "'");
        require(!draft.operands.empty(), "has no operand");
        if (auto attribute = attribute_of(stored, slot, *declared, draft.operands[0].dtype())) {
          draft.attributes.push_back({field, *std::move(attribute)});
        }
      }
      ++slot;
    }
    // Later versions add fields that change the result, such as an unsigned input to `cast`.
    if (stored.scalar<bool>(slot)) {
      decline("has an attribute that TOSA 1.0 lacks");
    }
  }

  const Source& source_;
  Builder builder_;
  std::int64_t depth_;
  std::unordered_map<std::string_view, Entry> entries_;
  std::vector<Step> steps_;
};

inline void index_blocks(const std::vector<flat::Table>& regions, Source& source) {
  std::vector<flat::Table> all;
  for (const flat::Table& stored : regions) {
    const std::string_view name = stored.string(region::name);
    const std::vector<flat::Table> blocks = stored.tables(region::blocks);
    require(!blocks.empty(), "region ", quote(name), " has no block");
    require(source.blocks.emplace(name, blocks.front()).second, "two regions are called ", quote(name));
    all.insert(all.end(), blocks.begin(), blocks.end());
  }
  for (const flat::Table& stored : all) {
    source.blocks.emplace(stored.string(block::name), stored);
  }
}

}  // namespace detail::tosa_file

GRAFT_ENTRY Graph parse_tosa(std::string_view bytes, const std::string& file_name, const Dialect& dialect) {
  namespace format = detail::tosa_file;
  try {
    require(format::has_identifier(bytes), "this is no .tosa file");
    const detail::flat::File file(bytes, file_name);
    format::check_version(file.root().table(format::root::version));
    format::Source source{file, dialect};
    format::index_blocks(file.root().tables(format::root::regions), source);
    Graph graph = Graph::without_functions(file_name);
    format::BlockReader(source, Builder(graph.add_function("main")), 0).read(format::entry_name);
    return graph;
  } catch (const Error& error) {
    throw error.at(file_name);
  }
}

#endif

}  // namespace graft
