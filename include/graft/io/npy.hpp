// NumPy's .npy files, versions 1 to 3.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "graft/io/file.hpp"
#include "graft/ir/complex.hpp"

namespace graft {
namespace detail::npy {

static_assert(std::endian::native == std::endian::little, "tensors hold little-endian elements");

inline constexpr std::string_view magic = "\x93NUMPY";
/// NumPy's codes, in the order of `DType`.
inline constexpr std::array<std::string_view, 9> codes{"b1", "i1", "u1", "i2", "i4", "i8", "f2", "f4", "f8"};

struct Header {
  Type type;
  bool big_endian;
  bool fortran_order;
};

/// Reads the Python dictionary that describes the array.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    std::optional<std::string_view> descr;
    std::optional<bool> fortran_order;
    std::optional<Shape> shape;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = quoted();
      expect(":");
      if (key == "descr") {
        if (accept("[")) {
          decline("arrays of records are not supported");
        }
        descr = quoted();
      } else if (key == "fortran_order") {
        fortran_order = boolean();
      } else {
        require(key == "shape", "the header has the unknown key ", quote(key));
        shape = tuple();
      }
      separator('}');
    }
    if (!descr || !fortran_order || !shape) {
      fail("the header must have 'descr', 'fortran_order' and 'shape'");
    }
    return {Type(dtype_of(*descr), *shape), descr->starts_with('>'), *fortran_order};
  }

 private:
  static DType dtype_of(std::string_view descr) {
    const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
    if (code == "c8") {
      return DType::complex64;
    }
    const auto* found = std::find(codes.begin(), codes.end(), code);
    if (found == codes.end()) {
      decline("the element type ", quote(descr), " is not supported");
    }
    return static_cast<DType>(found - codes.begin());
  }

  void skip_space() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool accept(std::string_view token) {
    skip_space();
    const bool found = rest_.starts_with(token);
    rest_.remove_prefix(found ? token.size() : 0);
    return found;
  }

  void expect(std::string_view token) { require(accept(token), "expected '", token, "' in the header"); }

  void separator(char closing) {
    require(accept(",") || rest_.starts_with(closing), "expected ',' or '", closing, "' in the header");
  }

  std::string_view quoted() {
    const char mark = accept("'") ? '\'' : (accept("\"") ? '"' : '\0');
    const std::size_t end = rest_.find(mark);
    require(mark != '\0' && end != std::string_view::npos, "expected a string in the header");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  bool boolean() {
    const bool value = accept("True");
    require(value || accept("False"), "expected True or False in the header");
    return value;
  }

  Shape tuple() {
    Shape shape;
    expect("(");
    while (!accept(")")) {
      std::int64_t size = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      require(error == std::errc{} && size >= 0, "expected a size in the header's shape");
      rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
      shape.push_back(size);
      accept("L");  // Python 2 marks long integers.
      separator(')');
    }
    return shape;
  }

  std::string_view rest_;
};

/// Removes everything before the elements from `rest`, and returns the header's text.
inline std::string_view take_header(std::string_view& rest) {
  require(rest.starts_with(magic), "this is not a .npy file");
  const auto take = [&rest](std::size_t count) {
    require(count <= rest.size(), "the file ends inside its header");
    const std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(count);
    return taken;
  };
  const int version = static_cast<unsigned char>(take(magic.size() + 2)[magic.size()]);
  if (version < 1 || version > 3) {
    decline("version ", version, " of the .npy format is not supported");
  }
  const std::string_view field = take(version == 1 ? 2 : 4);
  std::uint32_t length = 0;
  std::memcpy(&length, field.data(), field.size());
  return take(length);
}

inline void swap_bytes(Tensor& tensor) {
  const std::span<std::byte> bytes = tensor.mutable_bytes();
  const std::size_t width = byte_width(as_pairs(tensor.type()).dtype());
  for (std::size_t at = 0; at < bytes.size(); at += width) {
    std::reverse(bytes.data() + at, bytes.data() + at + width);
  }
}

inline Tensor from_column_major(const Tensor& stored) {
  Tensor out = Tensor::uninitialized(stored.type());
  const std::size_t width = byte_width(out.dtype());
  for (std::int64_t from = 0; from < out.size(); ++from) {
    std::int64_t to = 0;
    std::int64_t rest = from;
    for (const std::int64_t size : out.shape()) {
      to = (to * size) + (rest % size);
      rest /= size;
    }
    std::memcpy(&out.mutable_bytes()[static_cast<std::size_t>(to) * width],
                &stored.bytes()[static_cast<std::size_t>(from) * width], width);
  }
  return out;
}

/// Version 1 always does, because the rank is limited.
inline std::string header_for(const Type& type) {
  std::string sizes;
  for (const std::int64_t size : type.shape()) {
    sizes += str(sizes.empty() ? "" : ", ", size);
  }
  std::string text = str("{'descr': '", byte_width(type.dtype()) == 1 ? '|' : '<',
                         codes.at(static_cast<std::size_t>(held_as(type.dtype()))),
                         "', 'fortran_order': False, 'shape': (", sizes, type.rank() == 1 ? "," : "", "), }");
  constexpr std::size_t alignment = 64;
  const std::size_t used = magic.size() + 4 + text.size() + 1;
  text.append((alignment - (used % alignment)) % alignment, ' ') += '\n';
  return str(magic, '\1', '\0', static_cast<char>(text.size() & 0xFFU), static_cast<char>(text.size() >> 8U),
             text);
}

}  // namespace detail::npy

/// The array in the bytes of a .npy file. `file_name` names them in messages.
inline Tensor parse_npy(std::string_view bytes, const std::string& file_name) {
  try {
    const detail::npy::Header header = detail::npy::HeaderParser(detail::npy::take_header(bytes)).parse();
    Tensor tensor = Tensor::from_bytes(header.type, std::as_bytes(std::span(bytes)));
    if (header.big_endian) {
      detail::npy::swap_bytes(tensor);
    }
    return header.fortran_order ? detail::npy::from_column_major(tensor) : tensor;
  } catch (const Error& error) {
    throw error.at(file_name);
  }
}

/// The array in a .npy file of either byte order and either layout.
inline Tensor read_npy(const std::string& path) { return parse_npy(MappedFile(path).text(), path); }

namespace detail {

/// As `read_npy`, but where the file has the machine's layout its elements stay there until they are read.
inline Tensor map_npy(const std::string& path) {
  const auto file = std::make_shared<const MappedFile>(path);
  try {
    std::string_view rest = file->text();
    const npy::Header header = npy::HeaderParser(npy::take_header(rest)).parse();
    const auto width = static_cast<std::int64_t>(byte_width(header.type.dtype()));
    if (!header.big_endian && !header.fortran_order && header.type.dtype() != DType::boolean &&
        std::ssize(rest) == header.type.size() * width && (rest.data() - file->text().data()) % width == 0) {
      // NOLINTNEXTLINE(*-const-cast): nothing writes to a tensor that is shared.
      return Tensor::view(header.type, {file, const_cast<std::byte*>(std::as_bytes(std::span(rest)).data())});
    }
  } catch (const Error& error) {
    throw error.at(path);
  }
  return parse_npy(file->text(), path);
}

}  // namespace detail

/// Writes to a file that the caller commits, so that several can be finished together.
inline void write_npy(OutputFile& file, const Tensor& tensor) {
  file.write(detail::npy::header_for(detail::as_pairs(tensor.type())));
  file.write(tensor.dense().bytes());
}

/// Writes a little-endian, row-major .npy file. Complex numbers become floats with a last axis of two.
inline void write_npy(const std::string& path, const Tensor& tensor) {
  OutputFile file(path);
  write_npy(file, tensor);
  file.commit();
}

}  // namespace graft
