// Writes the bytes of TFLite files from drafts, which need not be valid models.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace tflite_writer {

// Numbers in TFLite's format.
enum TensorType : std::int8_t {
  f32 = 0,
  f16 = 1,
  i32 = 2,
  u8 = 3,
  boolean = 6,
  i16 = 7,
  i8 = 9,
  resource = 13,
  int4 = 17,
  bfloat16 = 18,
  int2 = 19
};
enum Code : std::int16_t {
  add = 0,
  depthwise_conv_2d = 4,
  dequantize = 6,
  fully_connected = 9,
  relu = 19,
  reshape = 22,
  svdf = 27,
  skip_gram = 30,
  custom = 32,
  mean = 40,
  quantize = 114,
  branch = 118,
  loop = 119,
  densify = 124,
  cumsum = 128,
  var_handle = 142,
  read_variable = 143,
  assign_variable = 144,
  gelu = 150
};

using Int32s = std::vector<std::int32_t>;

/// Dense unless it has segments.
struct LevelDraft {
  std::int32_t size = 0;
  Int32s segments{};
  Int32s indices{};
};

struct SparsityDraft {
  Int32s order{};
  std::vector<LevelDraft> levels{};
  Int32s blocked_axes{};
};

struct TensorDraft {
  std::string name;
  Int32s shape{2};
  TensorType type = f32;
  std::uint32_t buffer = 0;
  std::vector<float> scales{};
  std::vector<std::int64_t> zero_points{};
  std::int32_t axis = 0;
  Int32s signature{};
  bool is_variable = false;
  SparsityDraft sparsity{};
  std::map<int, std::uint64_t> blocks{};  // The fields of a blockwise quantisation.
};

struct OperatorDraft {
  Code code;
  Int32s inputs;
  Int32s outputs;
  std::uint8_t options_tag = 0;
  std::map<int, std::int32_t> options{};  // By slot. A narrower field reads the low byte.
  Int32s new_shape{};
  std::string custom_name{};
  std::string custom_options{};
};

struct SubgraphDraft {
  std::vector<TensorDraft> tensors;
  Int32s inputs;
  Int32s outputs;
  std::vector<OperatorDraft> operators;
};

struct SignatureDraft {
  std::string key;
  std::uint32_t subgraph;
  std::map<std::string, std::uint32_t> inputs;
  std::map<std::string, std::uint32_t> outputs;
};

struct ModelDraft {
  std::vector<SubgraphDraft> subgraphs;
  std::vector<std::string> buffers{};  // From number 1.
  std::vector<SignatureDraft> signatures{};
  std::uint64_t buffer_offset = 0;  // If not 0, where every buffer says that its data is.
  bool has_wide_codes = true;
};

class Writer {
 public:
  std::string write(const ModelDraft& model) {
    std::vector<Offset> buffers{table({})};
    for (const std::string& data : model.buffers) {
      buffers.push_back(model.buffer_offset == 0 ? table({{0, text(data)}})
                                                 : table({}, {{1, model.buffer_offset}, {2, data.size()}}));
    }
    std::vector<Offset> subgraphs;
    subgraphs.reserve(model.subgraphs.size());
    for (const SubgraphDraft& each : model.subgraphs) {
      subgraphs.push_back(subgraph(each, model.has_wide_codes));
    }
    std::vector<Offset> signatures;
    signatures.reserve(model.signatures.size());
    for (const SignatureDraft& each : model.signatures) {
      signatures.push_back(table({{0, ports(each.inputs)}, {1, ports(each.outputs)}, {2, text(each.key)}},
                                 {{4, each.subgraph}}));
    }
    out_.Finish(
        table({{1, list(codes_)}, {2, list(subgraphs)}, {4, list(buffers)}, {7, list(signatures)}}, {{0, 3}}),
        "TFL3");
    return {reinterpret_cast<const char*>(out_.GetBufferPointer()), out_.GetSize()};
  }

 private:
  using Offset = flatbuffers::Offset<void>;

  template <class T>
  Offset list(const std::vector<T>& items) {
    return items.empty() ? Offset() : out_.CreateVector(items).Union();
  }

  /// Equal strings are written once, so equal buffers share their data.
  Offset text(const std::string& characters) { return out_.CreateSharedString(characters).Union(); }

  Offset table(const std::map<int, Offset>& offsets, const std::map<int, std::uint64_t>& scalars = {}) {
    const auto field = [](int slot) {
      return flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(slot));
    };
    const flatbuffers::uoffset_t start = out_.StartTable();
    for (const auto& [slot, value] : scalars) {
      out_.AddElement(field(slot), value);
    }
    for (const auto& [slot, offset] : offsets) {
      out_.AddOffset(field(slot), offset);
    }
    return {out_.EndTable(start)};
  }

  Offset ports(const std::map<std::string, std::uint32_t>& tensors) {
    std::vector<Offset> all;
    all.reserve(tensors.size());
    for (const auto& [key, tensor] : tensors) {
      all.push_back(table({{0, text(key)}}, {{1, tensor}}));
    }
    return list(all);
  }

  Offset sparsity(const SparsityDraft& layout) {
    std::vector<Offset> levels;
    for (const LevelDraft& level : layout.levels) {
      const Offset segments = table({{0, list(level.segments)}});
      const Offset indices = table({{0, list(level.indices)}});
      levels.push_back(table({{3, segments}, {5, indices}},
                             {{0, !level.segments.empty()}, {1, level.size}, {2, 1}, {4, 1}}));
    }
    return levels.empty()
               ? Offset()
               : table({{0, list(layout.order)}, {1, list(layout.blocked_axes)}, {2, list(levels)}});
  }

  Offset subgraph(const SubgraphDraft& graph, bool has_wide_codes) {
    std::vector<Offset> tensors;
    for (const TensorDraft& t : graph.tensors) {
      const Offset quantization = t.blocks.empty()
                                      ? table({{2, list(t.scales)}, {3, list(t.zero_points)}}, {{6, t.axis}})
                                      : table({{5, table({}, t.blocks)}}, {{4, 2}});
      tensors.push_back(table({{0, list(t.shape)},
                               {3, text(t.name)},
                               {4, quantization},
                               {6, sparsity(t.sparsity)},
                               {7, list(t.signature)}},
                              {{1, t.type}, {2, t.buffer}, {5, t.is_variable}}));
    }
    std::vector<Offset> operators;
    for (const OperatorDraft& op : graph.operators) {
      const Offset options = op.code == reshape ? table({{0, list(op.new_shape)}})
                                                : table({}, {op.options.begin(), op.options.end()});
      operators.push_back(table({{1, list(op.inputs)},
                                 {2, list(op.outputs)},
                                 {4, options},
                                 {5, op.custom_options.empty() ? Offset() : text(op.custom_options)}},
                                {{0, codes_.size()}, {3, op.options_tag}}));
      codes_.push_back(table({{1, text(op.custom_name)}},
                             {{0, std::min<int>(op.code, 127)}, {3, has_wide_codes ? op.code : 0}}));
    }
    return table(
        {{0, list(tensors)}, {1, list(graph.inputs)}, {2, list(graph.outputs)}, {3, list(operators)}});
  }

  flatbuffers::FlatBufferBuilder out_;
  std::vector<Offset> codes_;
};

template <class T>
std::string bytes_of(const std::vector<T>& elements) {
  return {reinterpret_cast<const char*>(elements.data()), elements.size() * sizeof(T)};
}

}  // namespace tflite_writer
