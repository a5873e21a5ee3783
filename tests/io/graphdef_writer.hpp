// Writes the bytes of GraphDef messages. Messages concatenate, so `+` joins fields, attributes and nodes.
#pragma once

#include <protozero/pbf_writer.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace graphdef_writer {

using Bytes = std::string;
using Integers = std::vector<std::int64_t>;

/// From TensorFlow's types.proto.
enum DataType : std::uint8_t {
  dt_float = 1,
  dt_double = 2,
  dt_int32 = 3,
  dt_uint8 = 4,
  dt_int16 = 5,
  dt_int8 = 6,
  dt_string = 7,
  dt_int64 = 9,
  dt_bool = 10,
  dt_half = 19,
  dt_resource = 20,
};

inline Bytes field(std::uint32_t number, const Bytes& payload) {
  Bytes out;
  protozero::pbf_writer(out).add_bytes(number, payload);
  return out;
}

inline Bytes varint(std::uint32_t number, std::int64_t value) {
  Bytes out;
  protozero::pbf_writer(out).add_int64(number, value);
  return out;
}

inline Bytes packed(std::uint32_t number, const Integers& values) {
  Bytes out;
  protozero::pbf_writer(out).add_packed_int64(number, values.begin(), values.end());
  return out;
}

inline Bytes fixed32(std::uint32_t number, float value) {
  Bytes out;
  protozero::pbf_writer(out).add_float(number, value);
  return out;
}

inline Bytes fixed64(std::uint32_t number, double value) {
  Bytes out;
  protozero::pbf_writer(out).add_double(number, value);
  return out;
}

template <std::regular T>
Bytes raw(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

inline Bytes shape(const Integers& sizes) {
  Bytes out;
  for (const std::int64_t size : sizes) {
    out += field(2, varint(1, size));
  }
  return out;
}

inline Bytes attr_field(const std::string& name, const Bytes& value) {
  return field(5, field(1, name) + field(2, value));
}

inline Bytes type_attr(const std::string& name, DataType dtype) { return attr_field(name, varint(6, dtype)); }

inline Bytes node(const std::string& name, const std::string& op, const std::vector<std::string>& inputs = {},
                  const Bytes& attrs = {}) {
  Bytes out = field(1, name) + field(2, op) + attrs;
  for (const std::string& input : inputs) {
    out += field(3, input);
  }
  return field(1, out);
}

inline Bytes placeholder(const std::string& name, const Integers& sizes, DataType dtype = dt_float) {
  return node(name, "Placeholder", {},
              type_attr("dtype", dtype) + attr_field("shape", field(7, shape(sizes))));
}

inline Bytes constant(const std::string& name, DataType dtype, const Integers& sizes, const Bytes& values) {
  return node(name, "Const", {},
              type_attr("dtype", dtype) +
                  attr_field("value", field(8, varint(1, dtype) + field(2, shape(sizes)) + values)));
}

inline Bytes producer(std::int64_t version) { return field(4, varint(1, version)); }

}  // namespace graphdef_writer
