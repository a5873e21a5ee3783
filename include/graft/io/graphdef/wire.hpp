// Walks the fields of a protocol buffer. Adds to protozero what untrusted bytes need: checked wire
// types, and errors with a byte offset.
#pragma once

#include <protozero/pbf_reader.hpp>

#include <concepts>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "graft/ir/type.hpp"

namespace graft::detail::graphdef {

/// The bytes that all messages are part of.
struct Source {
  std::string_view bytes;
  std::string_view file_name;
};

/// A cursor over one message: `for (Fields field(...); field.next();) switch (field.number())`.
/// Fields that are not asked for are skipped.
class Fields {
 public:
  Fields(const Source& source, std::string_view message)
      : source_(&source), reader_(message.data(), message.size()), start_(message.data()) {}

  bool next() {
    start_ = reader_.data().data();
    return guarded([this] {
      if (!reader_.next()) {
        return false;
      }
      number_ = reader_.tag();
      wire_ = reader_.wire_type();
      read_payload();
      return true;
    });
  }

  [[nodiscard]] std::uint32_t number() const { return number_; }

  [[nodiscard]] std::int64_t integer() const {
    expect(Wire::varint);
    return integer_;
  }

  [[nodiscard]] std::string_view text() const {
    expect(Wire::length_delimited);
    return payload_;
  }

  [[nodiscard]] Fields message() const { return {*source_, text()}; }

  /// A cursor over no fields, for a message that is left out.
  [[nodiscard]] Fields empty_message() const { return {*source_, source_->bytes.substr(0, 0)}; }

  [[nodiscard]] std::uint32_t fixed32() const {
    expect(Wire::fixed32);
    std::uint32_t value = 0;
    std::memcpy(&value, payload_.data(), sizeof value);
    return value;
  }

  [[nodiscard]] float real() const {
    expect(Wire::fixed32);
    return reals<float>().front();
  }

  /// Appends the elements of a repeated field, packed or not.
  void append_to(Ints& out) const {
    if (wire_ != Wire::length_delimited) {
      out.push_back(integer());
      return;
    }
    std::ignore = guarded([&] {
      const char* end = payload_.data() + payload_.size();
      for (const char* at = payload_.data(); at != end;) {
        out.push_back(static_cast<std::int64_t>(protozero::decode_varint(&at, end)));
      }
      return true;
    });
  }

  template <std::floating_point T>
  void append_to(std::vector<T>& out) const {
    if (wire_ != Wire::length_delimited) {
      expect(sizeof(T) == 4 ? Wire::fixed32 : Wire::fixed64);
    } else if (payload_.size() % sizeof(T) != 0) {
      refuse("a list of numbers ends inside one");
    }
    if (!payload_.empty()) {
      const std::size_t before = out.size();
      out.resize(before + (payload_.size() / sizeof(T)));
      std::memcpy(&out[before], payload_.data(), payload_.size());
    }
  }

  [[nodiscard]] Ints integers() const {
    Ints out;
    append_to(out);
    return out;
  }

  template <std::floating_point T>
  [[nodiscard]] std::vector<T> reals() const {
    std::vector<T> out;
    append_to(out);
    return out;
  }

 private:
  using Wire = protozero::pbf_wire_type;

  void read_payload() {
    if (wire_ == Wire::varint) {
      integer_ = reader_.get_int64();
    } else if (wire_ == Wire::length_delimited) {
      const protozero::data_view view = reader_.get_view();
      payload_ = {view.data(), view.size()};
    } else {
      const char* first = reader_.data().data();
      reader_.skip();
      payload_ = {first, reader_.data().data()};
    }
  }

  template <std::predicate Read>
  [[nodiscard]] bool guarded(const Read& read) const {
    try {
      return read();
    } catch (const protozero::end_of_buffer_exception&) {
      refuse("the file is truncated or damaged: a field runs past the end of its message");
    } catch (const protozero::exception&) {
      refuse("the file is damaged or of another format: this is no protocol buffer field");
    }
  }

  void expect(Wire wire) const {
    if (wire_ != wire) {
      refuse(str("the file is damaged or of another format: field ", number_, " has the wrong wire type"));
    }
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    throw Error(Error::Kind::invalid, cause,
                str(source_->file_name, ": byte ", start_ - source_->bytes.data()));
  }

  const Source* source_;
  protozero::pbf_reader reader_;
  const char* start_;
  std::uint32_t number_ = 0;
  Wire wire_ = Wire::unknown;
  std::int64_t integer_ = 0;
  std::string_view payload_;
};

}  // namespace graft::detail::graphdef
