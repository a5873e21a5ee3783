// Gives a checkpoint's index valid checksums again, so that damage to it reaches the code behind them.
#pragma once

#include <protozero/varint.hpp>

#include <cstring>
#include <string>

#include "graft/io/saved_model/crc32c.hpp"

namespace table_checksums {

/// For a table with one block of data, which ends where the footer's first block starts.
inline void mend(std::string& table) {
  constexpr std::size_t footer_size = 48;
  if (table.size() < footer_size) {
    return;
  }
  const auto mend_block = [&table](std::uint64_t offset, std::uint64_t size) {
    if (offset < table.size() && size < table.size() && offset + size + 5 <= table.size()) {
      const std::uint32_t checksum = graft::detail::saved_model::masked_crc32c({&table[offset], size + 1});
      std::memcpy(&table[offset + size + 1], &checksum, sizeof checksum);
    }
  };
  const char* const end = table.data() + table.size();
  const char* next = end - footer_size;
  try {
    mend_block(0, protozero::decode_varint(&next, end) - 5);
    protozero::skip_varint(&next, end);
    const std::uint64_t offset = protozero::decode_varint(&next, end);
    mend_block(offset, protozero::decode_varint(&next, end));
  } catch (const protozero::exception&) {
    return;  // The footer is beyond repair.
  }
}

}  // namespace table_checksums
