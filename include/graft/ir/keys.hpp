// Short sequences of words, by which the engine remembers what it has worked out.
#pragma once

#include <cstddef>
#include <cstdint>

#include "graft/ir/storage.hpp"

namespace graft::detail {

class Key {
 public:
  static constexpr Id most_words = 32;

  /// One that is too long is spoilt.
  void add(std::uint64_t word) { words_[size_++ % most_words] = word; }
  void add(Id high, Id low) { add((std::uint64_t{high} << 32U) | low); }

  void clear() { size_ = 0; }
  /// For what no key can describe.
  void spoil() { size_ = most_words + 1; }
  [[nodiscard]] bool is_whole() const { return size_ <= most_words; }

 private:
  friend class KeyMap;

  [[nodiscard]] std::uint64_t hash() const {
    std::uint64_t hash = 0;
    for (Id i = 0; i < size_; ++i) {
      hash = mix(hash, words_[i]);
    }
    return hash;
  }

  std::uint64_t words_[most_words];
  Id size_ = 0;
};

/// An id for each of some whole keys.
class KeyMap {
 public:
  /// `no_id` if it has none. `habit` is any number that tends to come with the same key.
  Id find(const Key& key, std::size_t habit) {
    Id& row = recent_[habit % most_habits];
    if (row >= words_.size() || !holds(row, key)) [[unlikely]] {
      row = search(key);
    }
    return row == no_id ? no_id : static_cast<Id>(words_[row + 1]);
  }

  [[gnu::noinline]] void set(const Key& key, Id id) {
    if (const Id row = search(key); row != no_id) {
      words_[row + 1] = id;
      return;
    }
    index_.add(key.hash(), Storage::next_id(words_));
    words_.push_back(key.size_);
    words_.push_back(id);
    for (Id i = 0; i < key.size_; ++i) {
      words_.push_back(key.words_[i]);
    }
  }

 private:
  static constexpr std::size_t most_habits = 64;

  [[nodiscard]] bool holds(Id row, const Key& key) const {
    const std::uint64_t* kept = &words_[row];
    if (*kept != key.size_) {
      return false;
    }
    std::uint64_t differences = 0;
    for (std::size_t i = 0; i < key.size_; ++i) {
      differences |= kept[i + 2] ^ key.words_[i];
    }
    return differences == 0;
  }

  [[nodiscard, gnu::noinline]] Id search(const Key& key) const {
    return index_.find(key.hash(), [&](Id row) { return holds(row, key); });
  }

  Table<std::uint64_t> words_;  // Rows of a key's length, its id, and its words.
  HashIndex index_;
  Id recent_[most_habits]{};
};

}  // namespace graft::detail
