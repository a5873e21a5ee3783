// The checksum of TensorFlow's checkpoints.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace graft::detail::saved_model {

static_assert(std::endian::native == std::endian::little, "checkpoints hold little-endian numbers");

/// Row `n` holds the remainder of each byte when `n` zero bytes follow it.
inline constexpr auto crc_table = [] {
  constexpr std::uint32_t castagnoli = 0x82F63B78;
  std::array<std::uint32_t, std::size_t{8} * 256> table{};
  for (std::uint32_t i = 0; i < table.size(); ++i) {
    std::uint32_t crc = i < 256 ? i : table[i - 256];
    for (int bit = 0; bit < 8; ++bit) {
      crc = (crc >> 1U) ^ ((crc & 1U) * castagnoli);
    }
    table[i] = crc;
  }
  return table;
}();

/// Takes eight bytes a step, because every weight of a model passes through here.
inline std::uint32_t crc32c(std::string_view bytes) {
  const std::uint32_t* const table = crc_table.data();
  const char* next = bytes.data();
  std::size_t left = bytes.size();
  std::uint32_t crc = ~std::uint32_t{0};
  for (; left >= 8; left -= 8, next += 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, next, 8);
    word ^= crc;
    crc = table[0x700 + (word & 255U)] ^ table[0x600 + ((word >> 8U) & 255U)] ^
          table[0x500 + ((word >> 16U) & 255U)] ^ table[0x400 + ((word >> 24U) & 255U)] ^
          table[0x300 + ((word >> 32U) & 255U)] ^ table[0x200 + ((word >> 40U) & 255U)] ^
          table[0x100 + ((word >> 48U) & 255U)] ^ table[word >> 56U];
  }
  for (; left != 0; --left, ++next) {
    crc = (crc >> 8U) ^ table[(crc ^ static_cast<unsigned char>(*next)) & 255U];
  }
  return ~crc;
}

/// The form in which files store it.
inline std::uint32_t masked_crc32c(std::string_view bytes) {
  return std::rotr(crc32c(bytes), 15) + 0xA282EAD8U;
}

}  // namespace graft::detail::saved_model
