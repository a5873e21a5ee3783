// How an op's declaration tells `check` what valid operands and attributes look like.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "graft/ir/attribute.hpp"

namespace graft {

/// The closed range that a drawn operand's elements must lie in, as for indices.
struct Range {
  /// Both ends are included.
  double low;
  double high;
};

namespace detail {

/// What a drawn integer decides. It matters only to whoever tries all that a sampler can draw.
enum class Decision : std::uint8_t {
  number,   // A size, an axis or an amount.
  option,   // One of a few forms.
  chance,   // Only the highest value differs from the lowest.
  aside,    // The lowest value is as good as any.
  element,  // What the elements are like, and nothing about their places.
};

}  // namespace detail

/// A sampler *proposes* each operand and attribute, and is told what it *got*: the rule's left side may
/// already fix it by a nested op, a repeated variable or a literal, or `check` may steer it. So draw operands
/// that depend on others from what those returned. Draws that inference rejects are thrown away, as are those
/// on which the sampler throws; it needs to be right often, not always.
///
/// Attributes that it leaves alone are drawn at random if boolean or real, else take their default.
class Sampler {
 public:
  Sampler() = default;
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  virtual ~Sampler() = default;

  // `cold` spreads to every sampler. A host compiles those of the ops that it names, and seldom runs them.

  /// Uniform in the closed range. Shrinking moves it towards `low`, so put the simplest choice first.
  [[gnu::cold]] virtual std::int64_t integer(std::int64_t low, std::int64_t high) = 0;

  /// Proposes the type of operand `i`. Without a range, its elements include NaN, ties and extremes.
  [[gnu::cold]] virtual Type operand(std::size_t i, const Type& proposed,
                                     std::optional<Range> range = {}) = 0;
  /// Proposes that operand `i` is this constant. Throws the draw away if the pattern needs an op there.
  [[gnu::cold]] virtual Tensor constant(std::size_t i, const Tensor& proposed) = 0;
  /// Proposes the length of the op's operand list. Call it first; operands are then numbered in a row.
  virtual std::size_t list_length(std::size_t proposed) = 0;
  [[gnu::cold]] virtual Attribute attribute(std::string_view name, Attribute proposed) = 0;
  /// Whether operand `i` will take whatever is proposed. Draw the others first.
  [[nodiscard]] virtual bool is_free(std::size_t i) const = 0;
  /// The type that the op's user proposed for its result, if any.
  [[nodiscard]] virtual const Type* wanted() const = 0;

  /// As `integer`. For the functions below.
  [[gnu::cold]] virtual std::int64_t decide(detail::Decision /*what*/, std::int64_t low, std::int64_t high) {
    return integer(low, high);
  }

  /// True once in `n` draws. Shrinking moves it towards false.
  bool one_in(std::int64_t n) { return decide(detail::Decision::chance, 1, n) == n; }

  /// One of these. Shrinking moves it towards the first.
  template <std::copyable T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[decide(detail::Decision::option, 0, std::ssize(choices) - 1)];
  }

  /// The wanted type if it is allowed; else mostly f32 or i32. Complex numbers are tried wherever all floats
  /// are.
  [[gnu::cold]] DType dtype(DTypes allowed = dtypes::all) {
    if (wanted() != nullptr && (allowed.contains(wanted()->dtype()) ||
                                (wanted()->dtype() == DType::complex64 && allowed.contains(DType::f64)))) {
      return wanted()->dtype();
    }
    const std::int64_t fifth = decide(detail::Decision::element, 0, 4);
    if (const DType common = fifth < 2 ? DType::f32 : DType::i32; fifth < 3 && allowed.contains(common)) {
      return common;
    }
    return allowed[decide(detail::Decision::element, 0, allowed.size() - 1)];
  }

  /// `count` integers, each in the closed range.
  [[gnu::cold]] Ints integers(std::int64_t count, std::int64_t low, std::int64_t high) {
    Ints out;
    for (std::int64_t i = 0; i < count; ++i) {
      out.push_back(integer(low, high));
    }
    return out;
  }

  /// Mostly the wanted shape if its rank fits; else small sizes, and up to 4 unless `most_rank` is given.
  [[gnu::cold]] Shape shape(std::int64_t least_rank = 0, std::int64_t most_rank = limits::rank) {
    if (wanted() != nullptr && least_rank <= wanted()->rank() && wanted()->rank() <= most_rank &&
        decide(detail::Decision::aside, 1, 4) != 4) {
      return wanted()->shape();
    }
    return integers(integer(least_rank, most_rank == limits::rank ? 4 : most_rank), 1, 4);
  }

  /// A shape that broadcasts with `other`: equal, a vector along some axis, or larger or smaller.
  [[gnu::cold]] Shape related(Shape other, bool same_rank = false) {
    const std::int64_t form = decide(detail::Decision::option, 0, 4);
    const std::int64_t kept = form == 1 ? std::ssize(other) - 1 : integer(-1, std::ssize(other) - 1);
    for (std::int64_t i = 0; form != 0 && i < std::ssize(other); ++i) {
      std::int64_t& size = other[static_cast<std::size_t>(i)];
      if (form < 3) {
        size = i == kept ? size : 1;
      } else if (one_in(3)) {
        size = size == 1 ? integer(2, 3) : 1;
      }
    }
    if (!same_rank && form != 0 && one_in(2)) {
      other.erase(other.begin(), other.begin() + integer(0, std::ssize(other)));
    } else if (!same_rank && form == 4) {
      other.insert(other.begin(), integer(1, 2));
    }
    return other;
  }

  /// 0 to `count` - 1 in a random order.
  [[gnu::cold]] Ints permutation(std::int64_t count) {
    Ints out;
    for (std::int64_t i = 0; i < count; ++i) {
      out.insert(out.end() - integer(0, i), i);
    }
    return out;
  }

  /// Proposes a constant vector of integers for operand `i`.
  [[gnu::cold]] Ints ints(std::size_t i, const Ints& proposed, DType dtype = DType::i32) {
    return constant(i, Tensor::of<std::int64_t>({std::ssize(proposed)}, proposed).cast(dtype)).ints();
  }

  /// Proposes a constant i32 scalar for operand `i`.
  [[gnu::cold]] std::int64_t scalar(std::size_t i, std::int64_t proposed) {
    return constant(i, Tensor::splat(Type(DType::i32, {}), proposed)).at<std::int64_t>(0);
  }

  /// Proposes an attribute: `attr<Ints>("strides", {1, 2, 2, 1})`.
  template <AttributeType T>
  T attr(std::string_view name, std::type_identity_t<T> proposed) {
    return attribute(name, std::move(proposed)).template get<T>();
  }
};

}  // namespace graft
