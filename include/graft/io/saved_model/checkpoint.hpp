// Reads tensors from a checkpoint: an index that describes each, and shards that hold their bytes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "graft/io/file.hpp"
#include "graft/io/graphdef/decode.hpp"
#include "graft/io/graphdef/tensors.hpp"
#include "graft/io/saved_model/table.hpp"

namespace graft::detail::saved_model {

/// Opens no file until a tensor in it is asked for.
class Checkpoint {
 public:
  Checkpoint(std::string prefix, FileSource files)
      : prefix_(std::move(prefix)), index_name_(prefix_ + ".index"), files_(std::move(files)) {}

  /// The tensor's content is a view of its shard, and has passed its checksum.
  std::shared_ptr<const graphdef::TensorProto> read(std::string_view key) {
    try {
      if (entries_.empty()) {
        read_index();
      }
      const auto found = entries_.find(key);
      require(found != entries_.end() && !key.empty(), "the checkpoint has no tensor ", quote(key));
      const graphdef::Source source{index_, index_name_};
      Entry entry = decode_entry({source, found->second});
      check_entry(key, entry);
      entry.tensor.content = content(key, entry);
      return std::make_shared<graphdef::TensorProto>(std::move(entry.tensor));
    } catch (const Error& error) {
      throw error.at(index_name_);
    }
  }

 private:
  struct Entry {
    graphdef::TensorProto tensor;
    std::int64_t shard = 0;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    std::uint32_t checksum = 0;
    bool sliced = false;
  };

  void read_index() {
    index_ = files_(index_name_);
    const graphdef::Source source{index_, index_name_};
    entries_ = TableReader(source).read();
    const auto header = entries_.find("");
    require(header != entries_.end(), "the checkpoint has no header");
    shard_count_ = graphdef::integer_field({source, header->second}, 1);
    if (graphdef::integer_field({source, header->second}, 2) != 0) {
      decline("the checkpoint is big-endian");
    }
    for (const auto& [key, value] : entries_) {
      if (!key.empty()) {
        const Entry entry = decode_entry({source, value});
        require(entry.size <= ~entry.offset, "tensor ", quote(key), " lies outside any file");
        shard_sizes_[entry.shard] = std::max(shard_sizes_[entry.shard], entry.offset + entry.size);
      }
    }
  }

  static Entry decode_entry(graphdef::Fields field) {
    Entry entry;
    while (field.next()) {
      switch (field.number()) {
        case 1: entry.tensor.dtype = static_cast<graphdef::DataType>(field.integer()); break;
        case 2: entry.tensor.shape = graphdef::decode_shape(field.message()); break;
        case 3: entry.shard = field.integer(); break;
        case 4: entry.offset = static_cast<std::uint64_t>(field.integer()); break;
        case 5: entry.size = static_cast<std::uint64_t>(field.integer()); break;
        case 6: entry.checksum = field.fixed32(); break;
        case 7: entry.sliced = true; break;
        default: break;
      }
    }
    return entry;
  }

  void check_entry(std::string_view key, const Entry& entry) const {
    const Type type = graphdef::type_of(entry.tensor);
    if (entry.sliced) {
      decline("tensor ", quote(key), " is stored in slices, which graft does not read; save the model ",
              "without a partitioner or a limit on the size of a shard, or freeze it");
    }
    if (type.dtype() == DType::opaque) {
      decline("tensor ", quote(key), " is ", type, ", and graft has no such elements");
    }
    require(entry.size == static_cast<std::uint64_t>(type.size()) * byte_width(type.dtype()), "tensor ",
            quote(key), " is ", type, ", so it cannot have ", entry.size, " bytes");
    require(0 <= entry.shard && entry.shard < shard_count_, "tensor ", quote(key), " is in shard ",
            entry.shard, " of ", shard_count_);
  }

  std::string_view content(std::string_view key, const Entry& entry) {
    const std::string name =
        str(prefix_, ".data-", five_digits(entry.shard), "-of-", five_digits(shard_count_));
    if (!shards_.contains(entry.shard)) {
      shards_.emplace(entry.shard, files_(name));
    }
    const std::string_view shard = shards_.at(entry.shard);
    if (const std::uint64_t size = shard_sizes_[entry.shard]; shard.size() < size) {
      throw Error(Error::Kind::invalid,
                  str("the file is truncated: it has ", shard.size(), " bytes, but its index lists ", size),
                  name);
    }
    const std::string_view bytes = shard.substr(entry.offset, entry.size);
    if (masked_crc32c(bytes) != entry.checksum) {
      throw Error(Error::Kind::invalid,
                  str("the file is damaged: tensor ", quote(key), " has the wrong checksum"),
                  str(name, ": byte ", entry.offset));
    }
    return bytes;
  }

  static std::string five_digits(std::int64_t number) {
    const std::string digits = str(number);
    return digits.size() < 5 ? std::string(5 - digits.size(), '0') + digits : digits;
  }

  std::string prefix_;
  std::string index_name_;
  FileSource files_;
  std::string_view index_;
  Entries entries_;
  std::int64_t shard_count_ = 0;
  /// Where the last tensor of each shard ends.
  std::map<std::int64_t, std::uint64_t> shard_sizes_;
  std::map<std::int64_t, std::string_view> shards_;
};

}  // namespace graft::detail::saved_model
