// Reads a LevelDB table, the format of a checkpoint's index: blocks of sorted keys and values, a block
// that lists those blocks, and a footer that points to it.
#pragma once

#include <protozero/varint.hpp>

#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "graft/io/graphdef/wire.hpp"
#include "graft/io/saved_model/crc32c.hpp"

namespace graft::detail::saved_model {

/// The values are views of the file.
using Entries = std::map<std::string, std::string_view, std::less<>>;

class TableReader {
 public:
  explicit TableReader(const graphdef::Source& source) : source_(source) {}

  [[nodiscard]] Entries read() const {
    constexpr std::size_t footer_size = 48;
    constexpr std::string_view magic = "\x57\xFB\x80\x8B\x24\x75\x47\xDB";
    if (source_.bytes.size() < footer_size || !source_.bytes.ends_with(magic)) {
      throw Error(Error::Kind::invalid,
                  "the file is truncated or is no checkpoint index: its footer is missing",
                  std::string(source_.file_name));
    }
    std::string_view footer = source_.bytes.substr(source_.bytes.size() - footer_size);
    take_varint(footer);  // The place of a block for filters, which TensorFlow leaves empty.
    take_varint(footer);
    Entries blocks;
    read_block(take_block(footer), blocks);

    Entries entries;
    const char* done = source_.bytes.data();
    for (auto& [bound, handle] : blocks) {
      const std::string_view block = take_block(handle);
      expect(block.data() >= done, block, "two blocks overlap");
      done = block.data() + block.size();
      read_block(block, entries);
    }
    return entries;
  }

 private:
  /// Follows an offset and a size. After the block come its kind of compression and a checksum of both.
  std::string_view take_block(std::string_view& handle) const {
    const std::string_view file = source_.bytes;
    const std::uint64_t offset = take_varint(handle);
    const std::uint64_t size = take_varint(handle);
    expect(offset <= file.size() && size <= file.size() - offset && file.size() - offset - size >= 5, handle,
           "a block lies outside the file");
    const std::string_view checked = file.substr(offset, size + 1);
    expect(masked_crc32c(checked) == fixed32(file.substr(offset + size + 1)), checked,
           "a block has the wrong checksum");
    if (checked.back() != 0) {
      throw Error(Error::Kind::unsupported, "the index is compressed, which TensorFlow's savers never do",
                  place_of(checked));
    }
    return checked.substr(0, size);
  }

  /// A key is stored as what it adds to a prefix of the one before. The block ends in a counted list of
  /// the keys that are stored whole, which only serves searching.
  void read_block(std::string_view block, Entries& entries) const {
    expect(block.size() >= 4, block, "a block is too short");
    const std::uint64_t tail = 4 + (std::uint64_t{4} * fixed32(block.substr(block.size() - 4)));
    expect(tail <= block.size(), block, "a block is too short");
    // Every 16th key is stored whole. Without a bound, a small file could spell out gigabytes of keys.
    std::size_t allowance = 64 * block.size();
    block.remove_suffix(tail);
    for (std::string key; !block.empty();) {
      const std::uint64_t shared = take_varint(block);
      const std::uint64_t added = take_varint(block);
      const std::uint64_t value_size = take_varint(block);
      expect(shared <= key.size(), block, "a key shares more than the one before it has");
      key.resize(shared);
      key += take(block, added);
      expect(key.size() <= allowance, block, "the keys are too long for their block");
      allowance -= key.size();
      expect(entries.empty() || entries.rbegin()->first < key, block, "the keys are out of order");
      entries.emplace_hint(entries.end(), key, take(block, value_size));
    }
  }

  std::string_view take(std::string_view& rest, std::uint64_t size) const {
    expect(size <= rest.size(), rest, "an entry runs past the end of its block");
    const std::string_view taken = rest.substr(0, size);
    rest.remove_prefix(size);
    return taken;
  }

  std::uint64_t take_varint(std::string_view& rest) const {
    const char* next = rest.data();
    try {
      const std::uint64_t value = protozero::decode_varint(&next, rest.data() + rest.size());
      rest.remove_prefix(static_cast<std::size_t>(next - rest.data()));
      return value;
    } catch (const protozero::exception&) {
      refuse(rest, "a number does not end");
    }
  }

  static std::uint32_t fixed32(std::string_view at) {
    std::uint32_t value = 0;
    std::memcpy(&value, at.data(), sizeof value);
    return value;
  }

  void expect(bool holds, std::string_view at, std::string_view cause) const {
    if (!holds) {
      refuse(at, cause);
    }
  }

  [[noreturn]] void refuse(std::string_view at, std::string_view cause) const {
    throw Error(Error::Kind::invalid, str("the file is damaged: ", cause), place_of(at));
  }

  [[nodiscard]] std::string place_of(std::string_view at) const {
    return str(source_.file_name, ": byte ", at.data() - source_.bytes.data());
  }

  graphdef::Source source_;
};

}  // namespace graft::detail::saved_model
