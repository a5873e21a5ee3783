// Decodes a binary GraphDef into plain structs. The field numbers are those of TensorFlow's .proto files.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/io/graphdef/messages.hpp"
#include "graft/io/graphdef/wire.hpp"

namespace graft::detail::graphdef {

/// The integer field `number` of a message. As always in a protocol buffer, the last one wins.
inline std::int64_t integer_field(Fields field, std::uint32_t number) {
  std::int64_t value = 0;
  while (field.next()) {
    value = field.number() == number ? field.integer() : value;
  }
  return value;
}

inline std::string_view text_field(Fields field, std::uint32_t number) {
  std::string_view value;
  while (field.next()) {
    value = field.number() == number ? field.text() : value;
  }
  return value;
}

inline PartialShape decode_shape(Fields field) {
  Shape shape;
  bool unknown_rank = false;
  while (field.next()) {
    switch (field.number()) {
      case 2: shape.push_back(integer_field(field.message(), 1)); break;
      case 3: unknown_rank = field.integer() != 0; break;
      default: break;
    }
  }
  return unknown_rank ? PartialShape() : PartialShape(std::move(shape));
}

inline std::shared_ptr<const TensorProto> decode_tensor(const Fields& holder) {
  auto tensor = std::make_shared<TensorProto>();
  tensor->encoded = holder.text();
  for (Fields field = holder.message(); field.next();) {
    switch (field.number()) {
      case 1: tensor->dtype = static_cast<DataType>(field.integer()); break;
      case 2: tensor->shape = decode_shape(field.message()); break;
      case 4: tensor->content = field.text(); break;
      case 5: field.append_to(tensor->float_val); break;
      case 6: field.append_to(tensor->double_val); break;
      case 7: field.append_to(tensor->int_val); break;
      case 9: field.append_to(tensor->scomplex_val); break;
      case 10: field.append_to(tensor->int64_val); break;
      case 11: field.append_to(tensor->bool_val); break;
      case 13: field.append_to(tensor->half_val); break;
      default: break;
    }
  }
  return tensor;
}

/// Appends `values` as items of type `T`.
template <std::copyable T, Number From>
void append_items(std::vector<AttrItem>& items, const std::vector<From>& values) {
  for (const From value : values) {
    items.emplace_back(std::in_place_type<T>, static_cast<T>(value));
  }
}

inline Attr decode_attr(Fields field, std::int64_t depth = 0);

inline FunctionName decode_function_name(Fields field, std::int64_t depth) {
  if (depth > limits::nesting) {
    fail(Error::Kind::limit, "attributes are nested past the limit of ", limits::nesting);
  }
  FunctionName function{text_field(field, 1)};
  std::vector<Attr> attrs;
  while (field.next()) {
    if (field.number() == 2) {
      attrs.push_back(decode_attr(field.message(), depth + 1));
    }
  }
  if (!attrs.empty()) {
    function.attrs = std::make_shared<const std::vector<Attr>>(std::move(attrs));
  }
  return function;
}

inline std::vector<AttrItem> decode_list(Fields field, std::int64_t depth) {
  std::vector<AttrItem> items;
  while (field.next()) {
    switch (field.number()) {
      case 2: items.emplace_back(field.text()); break;
      case 3: append_items<std::int64_t>(items, field.integers()); break;
      case 4: append_items<float>(items, field.reals<float>()); break;
      case 5: append_items<bool>(items, field.integers()); break;
      case 6: append_items<DataType>(items, field.integers()); break;
      case 7: items.emplace_back(decode_shape(field.message())); break;
      case 8: items.emplace_back(decode_tensor(field)); break;
      case 9: items.emplace_back(decode_function_name(field.message(), depth)); break;
      default: break;
    }
  }
  return items;
}

inline void decode_attr_value(Fields field, Attr& attr, std::int64_t depth) {
  while (field.next()) {
    std::vector<AttrItem> items;
    switch (field.number()) {
      case 1: items = decode_list(field.message(), depth); break;
      case 2: items.emplace_back(field.text()); break;
      case 3: items.emplace_back(field.integer()); break;
      case 4: items.emplace_back(field.real()); break;
      case 5: items.emplace_back(field.integer() != 0); break;
      case 6: items.emplace_back(static_cast<DataType>(field.integer())); break;
      case 7: items.emplace_back(decode_shape(field.message())); break;
      case 8: items.emplace_back(decode_tensor(field)); break;
      case 9: items.emplace_back(AttrPlaceholder{field.text()}); break;
      case 10: items.emplace_back(decode_function_name(field.message(), depth)); break;
      default: continue;
    }
    attr.is_list = field.number() == 1;
    attr.items = std::move(items);
  }
}

inline Attr decode_attr(Fields field, std::int64_t depth) {
  Attr attr;
  while (field.next()) {
    switch (field.number()) {
      case 1: attr.name = field.text(); break;
      case 2: decode_attr_value(field.message(), attr, depth); break;
      default: break;
    }
  }
  return attr;
}

/// A map has no order on the wire, and its last entry of a name wins.
inline void sort_attrs(std::vector<Attr>& attrs) {
  std::sort(attrs.begin(), attrs.end(), [](const Attr& a, const Attr& b) {
    // Names are views of the file, so their addresses give its order.
    return a.name != b.name ? a.name < b.name : std::less<>()(a.name.data(), b.name.data());
  });
  const auto kept = std::unique(attrs.rbegin(), attrs.rend(),
                                [](const Attr& a, const Attr& b) { return a.name == b.name; });
  attrs.erase(attrs.begin(), kept.base());
}

inline NodeDef decode_node(Fields field) {
  NodeDef node;
  while (field.next()) {
    switch (field.number()) {
      case 1: node.name = field.text(); break;
      case 2: node.op = field.text(); break;
      case 3: node.inputs.push_back(field.text()); break;
      case 5: node.attrs.push_back(decode_attr(field.message())); break;
      default: break;
    }
  }
  sort_attrs(node.attrs);
  return node;
}

inline ArgDef decode_arg(const Fields& arg) {
  return {text_field(arg, 1), static_cast<DataType>(integer_field(arg, 3))};
}

inline Return decode_return(const Fields& entry) { return {text_field(entry, 1), text_field(entry, 2)}; }

inline void decode_signature(Fields field, FunctionDef& function) {
  while (field.next()) {
    switch (field.number()) {
      case 1: function.name = field.text(); break;
      case 2: function.inputs.push_back(decode_arg(field.message())); break;
      case 3: function.outputs.push_back(decode_arg(field.message())); break;
      default: break;
    }
  }
}

inline FunctionDef decode_function(Fields field) {
  FunctionDef function;
  while (field.next()) {
    switch (field.number()) {
      case 1: decode_signature(field.message(), function); break;
      case 3: function.nodes.push_back(decode_node(field.message())); break;
      case 4: function.returns.push_back(decode_return(field.message())); break;
      case 6: function.control_returns.push_back(decode_return(field.message())); break;
      default: break;
    }
  }
  return function;
}

inline void decode_library(Fields field, std::vector<FunctionDef>& functions) {
  while (field.next()) {
    if (field.number() == 1) {
      functions.push_back(decode_function(field.message()));
    }
  }
}

/// The result refers to the source's bytes.
inline GraphDef decode_graph(Fields field) {
  GraphDef graph;
  while (field.next()) {
    switch (field.number()) {
      case 1: graph.nodes.push_back(decode_node(field.message())); break;
      case 2: decode_library(field.message(), graph.functions); break;
      case 4: graph.producer = integer_field(field.message(), 1); break;
      default: break;
    }
  }
  return graph;
}

}  // namespace graft::detail::graphdef
