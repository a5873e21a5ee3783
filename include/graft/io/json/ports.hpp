// What a report and a plan both say: how to feed a port, how state starts, and what a graph needs.
#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "graft/dialect/tosa/profiles.hpp"
#include "graft/io/json/writer.hpp"
#include "graft/io/tosa/names.hpp"
#include "graft/ir/complex.hpp"

namespace graft::detail::json {

/// How a port holds the elements of its source, which TOSA may lack.
inline const char* encoding(DType source, DType held) {
  if (source == held) {
    return "plain";
  }
  return source == DType::u8 ? "uint8-bits" : (source == DType::i64 ? "int64-as-int32" : "complex-pairs");
}

inline Fields quantization(const Quantization& given) {
  if (given.empty()) {
    return {{"scale", null}, {"zero_point", null}, {"axis", null}};
  }
  if (!given.is_per_channel()) {
    return {{"scale", number(given.scale())}, {"zero_point", number(given.zero_point())}, {"axis", null}};
  }
  return {{"scale", list(given.scales(), number<double>)},
          {"zero_point", list(given.zero_points(), number<std::int64_t>)},
          {"axis", number(given.axis())}};
}

/// A port as a file has it, and what it stands for.
inline Fields port(std::string_view name, const Type& type, std::string_view source_name,
                   const Type& source) {
  return port(name, type) +
         Fields{{"source_name", text(source_name)},
                {"source_type", text(str(source))},
                {"encoding", text(encoding(source.dtype(), type.dtype()))}} +
         quantization(source.quantization());
}

/// The names of a function's inputs and then its results, as a `.tosa` file or else MLIR text has them.
inline std::vector<std::string> written_names(Region function, bool is_flatbuffer) {
  std::vector<std::string> names = input_names(function);
  const std::vector<std::string> results = output_names(function);
  names.insert(names.end(), results.begin(), results.end());
  tosa_file::Names plain;
  for (std::string& name : names) {
    name = is_flatbuffer ? plain.take(name) : name;
  }
  return names;
}

/// A float that JSON has no number for is spelt out.
inline std::string exact_number(double value) {
  return std::isfinite(value) ? number(value)
                              : text(std::isnan(value) ? "nan" : (value < 0 ? "-inf" : "inf"));
}

/// One number for all elements, or else a list of them in row-major order.
inline std::string elements(const Tensor& tensor, std::string (*real)(double) = exact_number) {
  const bool is_real = dtypes::floats.contains(tensor.dtype());
  if (tensor.size() != 0 && tensor.is_uniform()) {
    return is_real ? real(tensor.at<double>(0)) : number(tensor.at<std::int64_t>(0));
  }
  return is_real ? list(tensor.to_vector<double>(), real) : list(tensor.ints(), number<std::int64_t>);
}

/// By the names that `Target::has` takes.
inline std::string needs(const Graph& graph) {
  const tosa::Requirements all = tosa::requirements(graph);
  std::vector<std::string_view> profiles;
  std::vector<std::string_view> extensions;
  for (const auto& [name, needed] : tosa::detail::features) {
    if (needed != nullptr && all.*needed) {
      (name.starts_with("pro-") ? profiles : extensions).push_back(name);
    }
  }
  return object({{"profiles", list(profiles, text)}, {"extensions", list(extensions, text)}});
}

}  // namespace graft::detail::json
