// The structure of a TFLite file: subgraphs of operators that refer to tensors by number, and signatures.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "graft/io/tflite/buffers.hpp"
#include "graft/io/tflite/builtins.hpp"
#include "graft/ir/op_spec.hpp"

namespace graft::detail::tflite {

/// A position in a subgraph's list of tensors.
using TensorId = std::size_t;
using TensorIds = std::vector<TensorId>;

/// Stands for an optional input that is left out.
inline constexpr auto no_tensor = static_cast<TensorId>(-1);

struct Operator {
  flat::Table table;
  TensorIds inputs;
  TensorIds outputs;

  enum : std::uint8_t {
    code_slot,
    inputs_slot,
    outputs_slot,
    options_tag_slot,
    options_slot,
    custom_options_slot,
    custom_format_slot,
    intermediates_slot = 8,
    outside_options_size_slot = 10
  };

  /// Absent if the file leaves them out.
  [[nodiscard]] flat::Table options(std::string_view builtin) const {
    const Options* expected = options_of(builtin);
    const auto tag = table.scalar<std::uint8_t>(options_tag_slot);
    if (expected == nullptr || tag == 0) {
      return {};
    }
    require(tag == expected->tag, "its options are those of another operator");
    return table.table(options_slot);
  }
};

/// Every number of a tensor in it is in range.
struct Subgraph {
  std::vector<flat::Table> tensors;
  TensorIds inputs;
  TensorIds outputs;
  std::vector<Operator> operators;

  explicit Subgraph(const flat::Table& table)
      : tensors(table.tables(tensors_slot)),
        inputs(ids(table, inputs_slot)),
        outputs(ids(table, outputs_slot)) {
    for (const flat::Table& op : table.tables(operators_slot)) {
      operators.push_back({op, ids(op, Operator::inputs_slot, true), ids(op, Operator::outputs_slot)});
    }
  }

  [[nodiscard]] TensorEntry tensor(TensorId id) const { return TensorEntry(tensors[id]); }

  /// Tensors without elements, which give the quantisation of values inside an operator.
  [[nodiscard]] TensorIds intermediates(const Operator& op) const {
    return ids(op.table, Operator::intermediates_slot);
  }

  /// `id`, which `holder` has given.
  [[nodiscard]] TensorId checked(TensorId id, const flat::Table& holder) const {
    if (id >= tensors.size()) {
      throw Error(Error::Kind::invalid, str("there is no tensor ", static_cast<std::int64_t>(id)),
                  holder.place());
    }
    return id;
  }

 private:
  enum : std::uint8_t { tensors_slot, inputs_slot, outputs_slot, operators_slot };

  [[nodiscard]] TensorIds ids(const flat::Table& holder, flat::Slot slot, bool may_be_absent = false) const {
    TensorIds all = holder.numbers<std::int32_t, TensorId>(slot);
    for (TensorId& id : all) {
      id = may_be_absent && id == no_tensor ? id : checked(id, holder);
    }
    return all;
  }
};

class Model {
 public:
  explicit Model(const flat::File& file) : Model(file, file.root()) {}

  [[nodiscard]] const std::string& file_name() const { return file_->name(); }
  [[nodiscard]] Buffers& buffers() { return buffers_; }
  [[nodiscard]] const std::vector<flat::Table>& signatures() const { return signatures_; }

  /// Each call counts against the file's budget, so subgraphs that call each other cannot multiply.
  [[nodiscard]] Subgraph subgraph(std::size_t index) const {
    require(index < subgraphs_.size(), "there is no subgraph ", index);
    return Subgraph(subgraphs_[index]);
  }

  /// The name of the operator's builtin. Declines if it is none.
  [[nodiscard]] std::string_view builtin(const Operator& op) const {
    const std::int32_t code = builtin_code(op);
    const std::string_view name = word_at(builtin_names, code);
    if (name.empty()) {
      decline("builtin operator ", code, " is not known");
    }
    if (is_custom(op)) {
      const bool is_flex = custom_name(op).starts_with("Flex");
      decline(is_flex ? "the Flex operator " : "the custom operator ", quote(custom_name(op)),
              " is not supported", is_flex ? "" : custom_op_advice);
    }
    return name;
  }

  [[nodiscard]] bool is_custom(const Operator& op) const {
    return word_at(builtin_names, builtin_code(op)) == "CUSTOM";
  }

  [[nodiscard]] bool runs_subgraphs(const Operator& op) const {
    const std::string_view name = word_at(builtin_names, builtin_code(op));
    return name == "IF" || name == "WHILE";
  }

  /// Whether any subgraph may declare a resource variable.
  [[nodiscard]] bool has_resources() const { return has_resources_; }

  /// Empty unless it is a custom operator.
  [[nodiscard]] std::string_view custom_name(const Operator& op) const {
    return code_of(op).string(custom_name_slot);
  }

  /// A custom operator's options, which only its kernel understands.
  [[nodiscard]] std::string_view custom_options(const Operator& op) const {
    const std::string_view bytes = op.table.bytes(Operator::custom_options_slot);
    file_->spend(bytes.size(), op.table.offset());
    return bytes;
  }

 private:
  enum : std::uint8_t { version_slot, codes_slot, subgraphs_slot, buffers_slot = 4, signatures_slot = 7 };
  enum : std::uint8_t { narrow_code_slot, custom_name_slot, code_slot = 3 };

  Model(const flat::File& file, const flat::Table& root)
      : file_(&file),
        codes_(root.tables(codes_slot)),
        subgraphs_(root.tables(subgraphs_slot)),
        signatures_(root.tables(signatures_slot)),
        buffers_(file, root.tables(buffers_slot)) {
    if (const auto version = root.scalar<std::uint32_t>(version_slot); version != 3) {
      decline("the file has version ", version, " of TFLite's format, and only 3 is supported");
    }
    has_resources_ = std::ranges::any_of(codes_, [](const flat::Table& entry) {
      return word_at(builtin_names, entry.scalar<std::int32_t>(code_slot)) == "VAR_HANDLE";
    });
  }

  [[nodiscard]] const flat::Table& code_of(const Operator& op) const {
    const std::size_t index = op.table.scalar<std::uint32_t>(Operator::code_slot);
    require(index < codes_.size(), "there is no operator code ", index);
    return codes_[index];
  }

  /// Old files have only the narrow field. New ones have both, and 127 in it where the code does not fit.
  [[nodiscard]] std::int32_t builtin_code(const Operator& op) const {
    const flat::Table& entry = code_of(op);
    return std::max<std::int32_t>(entry.scalar<std::int8_t>(narrow_code_slot),
                                  entry.scalar<std::int32_t>(code_slot));
  }

  const flat::File* file_;
  std::vector<flat::Table> codes_;
  std::vector<flat::Table> subgraphs_;
  std::vector<flat::Table> signatures_;
  Buffers buffers_;
  bool has_resources_ = false;
};

}  // namespace graft::detail::tflite
