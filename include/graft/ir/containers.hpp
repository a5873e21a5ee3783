// The few containers of the engine's insides. The public interface uses the standard ones.
//
// Every host compiles the engine, and there a `std::vector` costs 60 to 200 functions for each element type,
// a hash map 100 and a variant 700. These cost about ten each.
#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#if __has_include(<sys/mman.h>)
#include <sys/mman.h>
#endif

namespace graft::detail {

using Id = std::uint32_t;
inline constexpr Id no_id = ~Id{0};

/// One step of FNV-1a.
constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t part) { return (hash ^ part) * 0x100000001B3U; }

constexpr std::uint64_t hash_name(std::string_view name) {
  std::uint64_t hash = 0xCBF29CE484222325U;
  for (const char c : name) {
    hash = mix(hash, static_cast<unsigned char>(c));
  }
  return hash;
}

inline constexpr std::size_t huge_page = std::size_t{1} << 21U;

[[gnu::noinline]] inline void* reallocate(void* memory, std::size_t count, std::size_t width) {
  void* moved = count <= PTRDIFF_MAX / width ? std::realloc(memory, count * width) : nullptr;
  if (moved == nullptr) {
    throw std::bad_alloc();
  }
#ifdef MADV_HUGEPAGE
  // A large graph otherwise spends a quarter of its time on page faults and missed translations.
  if (constexpr std::size_t page = 4096; count * width >= 2 * huge_page) {
    const std::size_t before = reinterpret_cast<std::uintptr_t>(moved) % page;
    ::madvise(static_cast<char*>(moved) - before, before + (count * width), MADV_HUGEPAGE);
  }
#endif
  return moved;
}

/// Returns the whole huge pages among these bytes to the system. They then read as zero.
[[gnu::noinline]] inline void release_pages([[maybe_unused]] void* memory,
                                            [[maybe_unused]] std::size_t size) {
#ifdef MADV_HUGEPAGE
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(memory) % huge_page;
  ::madvise(static_cast<char*>(memory) + skipped, (size - skipped) / huge_page * huge_page, MADV_DONTNEED);
#endif
}

/// A growing array. Its members mean what `std::vector`'s do.
template <std::destructible T>
class Table {
 public:
  Table() = default;
  explicit Table(std::size_t size) : Table() { grow_to(size); }
  [[gnu::noinline]] Table(const Table& other) : Table() {
    for (const T& item : other) {
      push_back(item);
    }
  }
  Table(Table&& other) noexcept { swap(other); }
  Table& operator=(Table other) noexcept {
    swap(other);
    return *this;
  }
  ~Table() {
    clear();
    std::free(static_cast<void*>(items_));
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  // As with a span, whether the items may change is up to the owner.
  [[nodiscard]] T* begin() const { return items_; }
  [[nodiscard]] T* end() const { return items_ + size_; }
  [[nodiscard]] T& operator[](std::size_t index) const { return items_[index]; }
  [[nodiscard]] T& front() const { return items_[0]; }
  [[nodiscard]] T& back() const { return items_[size_ - 1]; }
  [[nodiscard]] std::span<const T> view() const { return {items_, size_}; }

  /// Any index will do, as nothing is read. Inlined at once, or g++ drops the call as having no effect.
  [[gnu::always_inline]] void prefetch(std::size_t index) const {
    const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(items_) + (index * sizeof(T));
    __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
  }

  /// The position of the first equal item, or `size()`.
  [[nodiscard]] std::size_t find(const T& item) const {
    std::size_t index = 0;
    while (index < size_ && items_[index] != item) {
      ++index;
    }
    return index;
  }

  friend bool operator==(const Table& left, const Table& right) {
    std::size_t same = 0;
    while (same < left.size_ && same < right.size_ && left[same] == right[same]) {
      ++same;
    }
    return same == left.size_ && same == right.size_;
  }

  void push_back(T item) {
    if (size_ == capacity_) [[unlikely]] {
      reserve(size_ + 1);
    }
    new (static_cast<void*>(items_ + size_++)) T(static_cast<T&&>(item));
  }

  void pop_back() { items_[--size_].~T(); }

  /// Keeps the first `size` items.
  void shrink_to(std::size_t size) {
    if constexpr (!std::is_trivially_destructible_v<T>) {
      while (size_ != size) {
        pop_back();
      }
    }
    size_ = size;
  }

  void clear() { shrink_to(0); }

  /// For plain items that are not needed again. A long run of them gives up its memory.
  void discard(std::size_t first, std::size_t end) {
    if ((end - first) * sizeof(T) >= 2 * huge_page) [[unlikely]] {
      release_pages(items_ + first, (end - first) * sizeof(T));
    }
  }

  /// Appends zeroed or default items until there are at least `size`.
  void grow_to(std::size_t size) {
    if (size > capacity_) {
      reserve(size);
    }
    for (; size_ < size; ++size_) {
      new (static_cast<void*>(items_ + size_)) T();
    }
  }

  template <std::predicate<T> Unwanted>
  void remove_if(const Unwanted& is_unwanted) {
    std::size_t kept = 0;
    for (const T& item : *this) {
      if (!is_unwanted(item)) {
        items_[kept++] = item;
      }
    }
    shrink_to(kept);
  }

  void remove(T item) {
    remove_if([&item](const T& other) { return other == item; });
  }

 private:
  [[gnu::noinline]] void reserve(std::size_t least) {
    constexpr std::size_t width = sizeof(T);  // NOLINT(bugprone-sizeof-expression): `T` may be a pointer.
    const std::size_t capacity = least + capacity_ + 3;
    if constexpr (std::is_trivially_copyable_v<T>) {
      items_ = static_cast<T*>(reallocate(static_cast<void*>(items_), capacity, width));
    } else {
      T* moved = static_cast<T*>(reallocate(nullptr, capacity, width));
      for (std::size_t i = 0; i < size_; ++i) {
        new (moved + i) T(static_cast<T&&>(items_[i]));
        items_[i].~T();
      }
      std::free(items_);
      items_ = moved;
    }
    capacity_ = capacity;
  }

  void swap(Table& other) noexcept {
    T* const items = items_;
    items_ = other.items_;
    other.items_ = items;
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  T* items_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

/// A growing array whose items never move, so that references to them last.
template <std::copy_constructible T>
class PinnedTable {
 public:
  PinnedTable() = default;
  PinnedTable(const PinnedTable& other) : PinnedTable() {
    for (std::size_t i = 0; i < other.size(); ++i) {
      emplace_back(other[i]);
    }
  }
  PinnedTable& operator=(const PinnedTable&) = delete;
  ~PinnedTable() {
    for (std::size_t i = 0; i < size_; ++i) {
      (*this)[i].~T();
    }
    for (void* chunk : chunks_) {
      std::free(chunk);
    }
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] T& operator[](std::size_t index) const {
    return static_cast<T*>(chunks_[index / chunk_size])[index % chunk_size];
  }

  template <std::same_as<T>... Original>
  [[gnu::noinline]] T& emplace_back(const Original&... original) {
    chunks_.grow_to((size_ / chunk_size) + 1);
    if (chunks_.back() == nullptr) {
      chunks_.back() = reallocate(nullptr, chunk_size, sizeof(T));
    }
    T* item = new (static_cast<T*>(chunks_.back()) + (size_ % chunk_size)) T(original...);
    ++size_;
    return *item;
  }

 private:
  static constexpr std::size_t chunk_size = 32;

  Table<void*> chunks_;
  std::size_t size_ = 0;
};

/// Finds the rows of some table by their hashes. The caller keeps the rows, and compares them.
class HashIndex {
 public:
  /// The row with this hash that `is_wanted`, or `no_id`.
  template <std::predicate<Id> Wanted>
  [[nodiscard]] Id find(std::uint64_t hash, const Wanted& is_wanted) const {
    if (slots_.empty()) {
      return no_id;
    }
    const std::uint32_t key = key_of(hash);
    std::size_t at = home(key);
    while (slots_[at].row != no_id && !(slots_[at].key == key && is_wanted(slots_[at].row))) {
      at = after(at);
    }
    return slots_[at].row;
  }

  [[gnu::noinline]] void add(std::uint64_t hash, std::size_t row) {
    if (2 * ++count_ > slots_.size()) {
      const Table<Slot> old = std::exchange(slots_, Table<Slot>(4 * count_));
      for (const Slot slot : old) {
        if (slot.row != no_id) {
          place(slot);
        }
      }
    }
    place({key_of(hash), static_cast<Id>(row)});
  }

 private:
  struct Slot {
    std::uint32_t key = 0;
    Id row = no_id;
  };

  /// Mixes well, because linear probing suffers from hashes that run in sequence.
  static std::uint32_t key_of(std::uint64_t hash) {
    hash *= 0x9E3779B97F4A7C15U;
    return static_cast<std::uint32_t>(((hash ^ (hash >> 32U)) * 0x9E3779B97F4A7C15U) >> 32U);
  }
  [[nodiscard]] std::size_t home(std::uint64_t key) const { return (key * slots_.size()) >> 32U; }
  [[nodiscard]] std::size_t after(std::size_t at) const { return at + 1 == slots_.size() ? 0 : at + 1; }

  void place(Slot slot) {
    std::size_t at = home(slot.key);
    while (slots_[at].row != no_id) {
      at = after(at);
    }
    slots_[at] = slot;
  }

  Table<Slot> slots_;
  std::size_t count_ = 0;
};

/// Shares one constant object among its copies, on any threads. The holder knows the object's type.
class Shared {
 public:
  Shared() = default;
  Shared(const Shared& other) : box_(other.box_) {
    if (box_ != nullptr) {
      ++box_->owners;
    }
  }
  Shared(Shared&& other) noexcept : box_(other.box_) { other.box_ = nullptr; }
  Shared& operator=(Shared other) noexcept {
    std::swap(box_, other.box_);
    return *this;
  }
  ~Shared() {
    if (box_ != nullptr) {
      box_->release();
    }
  }

  template <std::move_constructible T>
  static Shared of(T object) {
    Shared shared;
    shared.box_ = new BoxOf<T>(std::move(object));
    return shared;
  }

  explicit operator bool() const { return box_ != nullptr; }
  /// Whether both share one object.
  friend bool operator==(const Shared&, const Shared&) = default;

  /// `T` must be what `of` was given.
  template <std::destructible T>
  [[nodiscard]] const T& as() const {
    return static_cast<const BoxOf<T>*>(box_)->object;
  }

 private:
  struct Box {
    std::atomic<std::size_t> owners{1};

    virtual ~Box() = default;
    [[gnu::noinline]] void release() noexcept {
      if (--owners == 0) {
        delete this;
      }
    }
  };

  template <std::destructible T>
  struct BoxOf final : Box {
    explicit BoxOf(T&& given) : object(std::move(given)) {}
    T object;
  };

  Box* box_ = nullptr;
};

}  // namespace graft::detail
