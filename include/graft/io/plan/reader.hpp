// Joins the parts in the folder of a plan into one graph, which then runs as any other model does.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "graft/io/json/ports.hpp"
#include "graft/io/mlir/parser.hpp"
#include "graft/io/mlir/types.hpp"
#include "graft/io/plan/folder.hpp"
#include "graft/io/tosa/reader.hpp"
#include "graft/ir/clone.hpp"

namespace graft::detail::plan_file {

/// The type of a lowered port, given that of its source.
inline Type as_lowered(const Type& type) {
  if (type.dtype() == DType::u8 || type.dtype() == DType::i64) {
    return type.with(type.dtype() == DType::u8 ? DType::i8 : DType::i32);
  }
  return as_pairs(type.with(Quantization()));
}

inline Type source_type(const json::Node& port) {
  const json::Node& given = port.field("source_type");
  const std::string& spelling = given.text();
  try {
    mlir::Source in(spelling, "");
    return mlir::parse_type(in);
  } catch (const Error&) {
    given.refuse("expected a type as MLIR spells it");
  }
}

/// Undoes `json::elements`.
inline Tensor elements(const json::Node& given, const Type& type) {
  const bool is_list = given.is_list();
  if (!type.is_static() || !dtypes::all.contains(type.dtype()) ||
      (is_list && std::ssize(given.items()) != type.size())) {
    given.refuse(str("this cannot be the value of a variable of ", type));
  }
  const bool is_real = dtypes::floats.contains(type.dtype());
  Tensor wide =
      Tensor::uninitialized(Type(is_real ? DType::f64 : DType::i64, is_list ? type.shape() : Shape{}));
  for (std::size_t i = 0; std::cmp_less(i, wide.size()); ++i) {
    const json::Node& element = is_list ? given.items()[i] : given;
    if (is_real) {
      wide.mutable_data<double>()[i] = element.number<double>();
    } else {
      wide.mutable_data<std::int64_t>()[i] = element.number<std::int64_t>();
    }
  }
  const Tensor held = wide.cast(type.dtype());
  if (!is_real && held.cast(DType::i64) != wide) {
    given.refuse(str("this does not fit in ", type.dtype()));
  }
  return (is_list ? held : held.repeated(type.shape())).with(type.quantization());
}

/// Others feed the parts by what the plan says of a port, so all of that must be true.
inline void check_port(const json::Node& port, std::string_view name, const Type& type, const Type& source) {
  for (const auto& [key, text] : json::port(name, type, port.field("source_name").text(), source)) {
    if (const json::Node& given = port.field(key); !given.means(json::parse(text, ""))) {
      given.refuse(str("the plan does not fit its parts: ", quote(key), " should be ", text));
    }
  }
  if (!merge(type, source) && type != as_lowered(source)) {
    port.refuse(str("a port of ", type, " cannot hold ", source));
  }
}

class Reader {
 public:
  Reader(const std::string& path, const Dialect& dialect)
      : folder_(path),
        dialect_(dialect),
        graph_(Graph::without_functions(path)),
        builder_(graph_.add_function("main")) {}

  Graph read() && {
    const json::Node& plan = folder_.plan();
    for (const json::Node& port : plan.field("inputs").items()) {
      const Type type = own_type(port);
      define(port, builder_.argument(type, port.field("name").text()), type);
    }
    for (const json::Node& port : plan.field("state").items()) {
      read_variable(port);
    }
    for (const json::Node& part : plan.field("parts").items()) {
      add_part(part);
    }
    for (const json::Node& port : plan.field("state").items()) {
      write_variable(port);
    }
    Values results;
    std::vector<std::string> names;
    for (const json::Node& port : plan.field("outputs").items()) {
      const Slot& slot = find(port.field("tensor"));
      names.push_back(port.field("name").text());
      check_port(port, names.back(), slot.type, slot.type);
      results.push_back(slot.value);
    }
    builder_.set_results(results, std::move(names));
    return std::move(graph_);
  }

 private:
  /// A tensor of the plan, and the type that the plan gives it.
  struct Slot {
    Value value;
    Type type;
  };

  /// Of a port that is the model's, and no part's.
  static Type own_type(const json::Node& port) {
    Type type = source_type(port);
    check_port(port, port.field("name").text(), type, type);
    return type;
  }

  void define(const json::Node& port, Value value, const Type& type) {
    const json::Node& number = port.field("tensor");
    if (!tensors_.emplace(number.number<std::size_t>(), Slot{value, type}).second) {
      number.refuse("an earlier port gives this tensor");
    }
  }

  [[nodiscard]] const Slot& find(const json::Node& number) const {
    const auto found = tensors_.find(number.number<std::size_t>());
    if (found == tensors_.end()) {
      number.refuse("no earlier port gives this tensor");
    }
    return found->second;
  }

  Op create(std::string_view name, const Values& operands, Attributes attributes = {}) {
    const OpSpec* spec = dialect_.find(name);
    if (spec == nullptr) {
      decline("the parts cannot be joined without the op ", name);
    }
    return builder_.create(*spec, operands, std::move(attributes));
  }

  void read_variable(const json::Node& port) {
    const Type type = own_type(port);
    const std::string& name = port.field("name").text();
    builder_.locate({.node = name, .op = "state"});
    const Value initial = builder_.constant(elements(port.field("initial"), type));
    if (name.empty() || !initial_values_.emplace(name, initial).second) {
      port.field("name").refuse("each variable needs a name of its own");
    }
    define(port, create("tosa.variable_read", {initial}, {{"name", name}}).result(), type);
  }

  void write_variable(const json::Node& port) {
    const std::string& name = port.field("name").text();
    const Value initial = initial_values_.at(name);
    const Value next = find(port.field("next")).value;
    if (!merge(next.type(), initial.type())) {
      port.field("next").refuse(
          str("this tensor is ", next.type(), ", but the variable is ", initial.type()));
    }
    builder_.derive_from(initial.op());
    create("tosa.variable_write", {initial, next}, {{"name", name}});
  }

  /// From a source's type to that of its lowered port, or back.
  Value convert(Value value, const Type& wanted) {
    if (merge(value.type(), wanted)) {
      return value;
    }
    if (wanted.dtype() == DType::complex64) {
      return create("tf.Complex", create("tf.Unpack", {value}, {{"num", 2}, {"axis", -1}}).results())
          .result();
    }
    if (value.dtype() == DType::complex64) {
      const Values parts{create("tf.Real", {value}).result(), create("tf.Imag", {value}).result()};
      return create("tf.Pack", parts, {{"axis", -1}}).result();
    }
    value = requantized(value, {});
    if (value.dtype() != wanted.dtype()) {
      value = create("tosa.cast", {value}, {{"to", wanted.dtype()}}).result();
    }
    return requantized(value, wanted.quantization());
  }

  Value requantized(Value value, const Quantization& wanted) {
    return value.type().quantization() == wanted
               ? value
               : create("quant.scast", {value}, {{"quantization", wanted}}).result();
  }

  Graph read_part(const json::Node& name) {
    const std::string path = folder_.file(name);
    if (!files_.insert(path).second) {
      name.refuse("an earlier part has this file");
    }
    const MappedFile file(path);
    return path.ends_with(".tosa") ? parse_tosa(file.text(), path, dialect_)
                                   : parse_mlir(file.text(), path, dialect_);
  }

  static const std::vector<json::Node>& ports(const json::Node& list, std::size_t count) {
    if (list.items().size() != count) {
      list.refuse(str("the plan does not fit its parts: the file has ", count, " of these"));
    }
    return list.items();
  }

  void add_part(const json::Node& part) {
    const Graph graph = read_part(part.field("file"));
    const Region entry = graph.main();
    const Values arguments = entry.arguments();
    const Values results = entry.results();
    const std::vector<std::string> names = json::written_names(entry, /*is_flatbuffer=*/false);
    builder_.locate({.node = part.field("file").text(), .op = "port"});
    Values given;
    for (const json::Node& port : ports(part.field("inputs"), arguments.size())) {
      const Slot& slot = find(port.field("tensor"));
      const Type& wanted = arguments[given.size()].type();
      check_port(port, names[given.size()], wanted, slot.type);
      given.push_back(convert(slot.value, wanted));
    }
    const Values made = inline_region(builder_, entry, given);
    const std::vector<json::Node>& outputs = ports(part.field("outputs"), results.size());
    for (std::size_t k = 0; k < outputs.size(); ++k) {
      const Type type = source_type(outputs[k]);
      check_port(outputs[k], names[given.size() + k], results[k].type(), type);
      define(outputs[k], convert(made[k], type), type);
    }
  }

  Folder folder_;
  const Dialect& dialect_;
  Graph graph_;
  Builder builder_;
  std::map<std::size_t, Slot> tensors_;
  std::map<std::string, Value> initial_values_;
  std::set<std::string> files_;
};

}  // namespace graft::detail::plan_file
