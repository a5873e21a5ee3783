// Reads a FlatBuffers file without generated code. Every offset is verified before it is followed.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graft/ir/error.hpp"

namespace graft::detail::flat {

/// A field's position among those of its table in the schema, from 0. A union takes two: type, then value.
using Slot = int;

class Table;

/// The bytes of a file, which must outlive it, as it must outlive its tables.
class File {
 public:
  File(std::string_view bytes, std::string name)
      : bytes_(bytes), name_(std::move(name)), budget_((budget_per_byte * bytes.size()) + least_budget) {
    if (reinterpret_cast<std::uintptr_t>(bytes.data()) % sizeof(std::uint32_t) != 0) {
      aligned_.resize((bytes.size() / sizeof(std::uint32_t)) + 1);
      bytes_ = {reinterpret_cast<const char*>(aligned_.data()), bytes.size()};
      std::copy(bytes.begin(), bytes.end(), reinterpret_cast<char*>(aligned_.data()));
    }
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  [[nodiscard]] Table root() const;
  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string place(std::size_t offset) const { return str(name_, ": byte ", offset); }

  /// Counts bytes that are read or kept for the part at `offset`. Many tables can point at one long vector,
  /// so without a budget a small file could take any time and memory. `Table` spends for all but `bytes`.
  void spend(std::size_t count, std::size_t offset) const {
    if (count > budget_) {
      throw Error(Error::Kind::limit,
                  str("the file's parts are shared so often that it would grow more than ", budget_per_byte,
                      " times"),
                  place(offset));
    }
    budget_ -= count;
  }

 private:
  friend class Table;
  static constexpr std::size_t budget_per_byte = 16;
  static constexpr std::size_t least_budget = std::size_t{1} << 22;

  [[nodiscard]] const std::uint8_t* at(std::size_t offset) const {
    return reinterpret_cast<const std::uint8_t*>(bytes_.data()) + offset;
  }

  /// Offsets reach 2 GiB. A longer file has only raw data after that.
  [[nodiscard]] flatbuffers::Verifier verifier() const {
    return {at(0), std::min<std::size_t>(bytes_.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1)};
  }

  void check(bool verified, const char* part, std::size_t offset) const {
    if (!verified) {
      throw Error(Error::Kind::invalid,
                  str(part, " is misaligned or out of bounds; the file is cut short or damaged"),
                  place(offset));
    }
  }

  /// Where the offset that is stored at `offset` points.
  [[nodiscard]] std::size_t follow(std::size_t offset) const {
    const std::size_t distance = verifier().VerifyOffset(offset);
    check(distance != 0, "an offset", offset);
    return offset + distance;
  }

  /// By copy, since some writers align 8-byte numbers to 4.
  template <Number T>
  [[nodiscard]] T load(std::size_t offset) const {
    if constexpr (std::same_as<T, bool>) {
      return *at(offset) != 0;
    } else {
      T value;
      std::memcpy(&value, at(offset), sizeof value);
      return flatbuffers::EndianScalar(value);
    }
  }

  std::string_view bytes_;
  std::string name_;
  std::vector<std::uint32_t> aligned_;
  mutable std::size_t budget_;
};

/// A table, or an absent one. An absent field, and every field of an absent table, is its default or empty.
class Table {
 public:
  Table() = default;

  explicit operator bool() const { return file_ != nullptr; }
  [[nodiscard]] std::size_t offset() const { return offset_; }
  /// The file and the byte offset, for messages.
  [[nodiscard]] std::string place() const { return file_ == nullptr ? "" : file_->place(offset_); }
  [[nodiscard]] bool has(Slot slot) const { return field(slot) != 0; }

  template <Number T>
  [[nodiscard]] T scalar(Slot slot, T absent = {}) const {
    const std::size_t start = field(slot);
    if (start == 0) {
      return absent;
    }
    file_->check(file_->verifier().Verify(start, sizeof(T)), "a field", offset_);
    return file_->load<T>(start);
  }

  [[nodiscard]] Table table(Slot slot) const {
    const std::size_t start = field(slot);
    return start == 0 ? Table() : Table(*file_, file_->follow(start));
  }

  [[nodiscard]] std::string_view string(Slot slot) const {
    const std::size_t start = field(slot);
    return start == 0 ? "" : string_at(file_->follow(start));
  }

  /// A vector of bytes, in place. Whoever copies it must do so once, or `spend` for it.
  [[nodiscard]] std::string_view bytes(Slot slot) const {
    const Vector found = vector(slot, 1);
    return found.count == 0 ? "" : file_->bytes().substr(found.start, found.count);
  }

  /// A vector of `T`, each converted to `As`.
  template <Number T, Number As = T>
  [[nodiscard]] std::vector<As> numbers(Slot slot) const {
    return elements<As>(slot, sizeof(T), [&](std::size_t at) { return static_cast<As>(file_->load<T>(at)); });
  }

  [[nodiscard]] std::vector<Table> tables(Slot slot) const {
    return elements<Table>(slot, sizeof(flatbuffers::uoffset_t),
                           [&](std::size_t at) { return Table(*file_, file_->follow(at)); });
  }

  [[nodiscard]] std::vector<std::string_view> strings(Slot slot) const {
    return elements<std::string_view>(slot, sizeof(flatbuffers::uoffset_t),
                                      [&](std::size_t at) { return string_at(file_->follow(at)); });
  }

 private:
  friend class File;

  struct Vector {
    std::size_t start = 0;
    std::size_t count = 0;
  };

  Table(const File& file, std::size_t offset) : file_(&file), offset_(offset) {
    file.check(file.verifier().VerifyTableStart(file.at(offset)), "a table", offset);
  }

  /// Where the field is in the file, not yet verified, or 0.
  [[nodiscard]] std::size_t field(Slot slot) const {
    if (file_ == nullptr) {
      return 0;
    }
    const auto* table = reinterpret_cast<const flatbuffers::Table*>(file_->at(offset_));
    const std::size_t distance = table->GetOptionalFieldOffset(
        flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(slot)));
    return distance == 0 ? 0 : offset_ + distance;
  }

  [[nodiscard]] Vector vector_at(std::size_t start, std::size_t element_size) const {
    file_->check(file_->verifier().VerifyVectorOrString(file_->at(start), element_size), "a vector", start);
    return {start + sizeof(flatbuffers::uoffset_t), file_->load<flatbuffers::uoffset_t>(start)};
  }

  [[nodiscard]] Vector vector(Slot slot, std::size_t element_size) const {
    const std::size_t start = field(slot);
    return start == 0 ? Vector() : vector_at(file_->follow(start), element_size);
  }

  [[nodiscard]] std::string_view string_at(std::size_t start) const {
    const Vector found = vector_at(start, 1);
    const std::size_t end = found.start + found.count;
    file_->check(end < file_->bytes().size() && file_->bytes()[end] == '\0', "a string", start);
    file_->spend(found.count, start);
    return file_->bytes().substr(found.start, found.count);
  }

  template <class Element, std::invocable<std::size_t> Read>
  [[nodiscard]] std::vector<Element> elements(Slot slot, std::size_t element_size, const Read& read) const {
    const Vector found = vector(slot, element_size);
    if (found.count == 0) {
      return {};
    }
    file_->spend(found.count * element_size, found.start);
    std::vector<Element> all(found.count);
    for (std::size_t i = 0; i < found.count; ++i) {
      all[i] = read(found.start + (i * element_size));
    }
    return all;
  }

  const File* file_ = nullptr;
  std::size_t offset_ = 0;
};

inline Table File::root() const { return {*this, follow(0)}; }

}  // namespace graft::detail::flat
