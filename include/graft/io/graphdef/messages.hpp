// TensorFlow's graph messages as plain structs. Text and tensor contents are views of the file's bytes.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "graft/ir/type.hpp"

namespace graft::detail::graphdef {

/// A number of TensorFlow's `DataType`.
enum class DataType : std::int32_t { invalid = 0 };

/// Nothing if the rank is unknown.
using PartialShape = std::optional<Shape>;

struct TensorProto {
  DataType dtype = DataType::invalid;
  PartialShape shape = Shape{};
  std::string_view content;
  std::vector<float> float_val;
  std::vector<double> double_val;
  std::vector<float> scomplex_val;
  Ints int_val;
  Ints int64_val;
  Ints bool_val;
  Ints half_val;
  /// The whole message, which carries a tensor whose element type graft lacks.
  std::string_view encoded;
};

struct Attr;

/// A function of the library, as an attribute names it.
struct FunctionName {
  std::string_view name;
  /// Values for the function's own attributes, or null.
  std::shared_ptr<const std::vector<Attr>> attrs{};
};

/// In a function's body: the value of one of the function's own attributes.
struct AttrPlaceholder {
  std::string_view name;
};

using AttrItem = std::variant<std::string_view, std::int64_t, float, bool, DataType, PartialShape,
                              std::shared_ptr<const TensorProto>, FunctionName, AttrPlaceholder>;

struct Attr {
  std::string_view name;
  bool is_list = false;
  /// At most one, unless it is a list.
  std::vector<AttrItem> items;

  /// The value if it is a single `T`, else null.
  template <std::copyable T>
  [[nodiscard]] const T* get_if() const {
    return is_list ? nullptr : item<T>(0);
  }

  /// The item at `index` if there is one and it is a `T`, else null.
  template <std::copyable T>
  [[nodiscard]] const T* item(std::size_t index) const {
    return index < items.size() ? std::get_if<T>(&items[index]) : nullptr;
  }
};

struct NodeDef {
  std::string_view name;
  std::string_view op;
  /// `node`, `node:1`, or `^node` for a control edge.
  std::vector<std::string_view> inputs;
  /// Sorted by name, each name once.
  std::vector<Attr> attrs;

  [[nodiscard]] const Attr* find(std::string_view wanted) const {
    for (const Attr& attr : attrs) {
      if (attr.name == wanted) {
        return &attr;
      }
    }
    return nullptr;
  }

  /// The attribute's value if it is there and is a single `T`, else null.
  template <std::copyable T>
  [[nodiscard]] const T* get_if(std::string_view wanted) const {
    const Attr* attr = find(wanted);
    return attr == nullptr ? nullptr : attr->get_if<T>();
  }
};

struct ArgDef {
  std::string_view name;
  DataType type = DataType::invalid;
};

/// An entry of a map from a function's output to the node that gives it.
struct Return {
  std::string_view name;
  std::string_view source;
};

struct FunctionDef {
  std::string_view name;
  std::vector<ArgDef> inputs;
  std::vector<ArgDef> outputs;
  std::vector<NodeDef> nodes;
  std::vector<Return> returns;
  std::vector<Return> control_returns;
};

struct GraphDef {
  std::vector<NodeDef> nodes;
  std::vector<FunctionDef> functions;
  /// The version of the format that wrote it.
  std::int64_t producer = 0;
};

}  // namespace graft::detail::graphdef
