// What a declaration says of an op, as plain data, and dialects as lists of those.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "graft/ir/attribute.hpp"

namespace graft {

class Builder;
class Op;
class Sampler;
class Signature;
struct Draft;
struct Range;

/// Facts about an op that the engine and patterns rely on. They combine with `|`.
enum class Trait : std::uint16_t {
  none = 0,
  commutative = 1,  ///< The first two operands may swap.
  elementwise = 2,  ///< Each result element depends only on the broadcast operands at its position.
  effectful = 4,    ///< Never folded, merged, dropped or reordered. Other declared ops are pure.
  types_only = 8,   ///< The results depend on the operands' types alone, so static shapes fold it.
  branch = 16,      ///< Runs its first region if the first operand is true, else its second, on the others.
  loop = 32,        ///< Its regions take the operands, and then the results of the last region at each step.
  copies = 64,      ///< Its results have its operands' bytes.
  signless = 128,   ///< It gives the same bits whether its integers have a sign or not.
  grows = 256,      ///< An integer result may need more bits than the operands do.
  counts_bits = 512,  ///< Its result depends on how wide the integers are, even if all values are small.
  shifts = 1024,      ///< The second operand is a number of bits to shift by.
  steps = 2048,  ///< A float result can jump when an operand changes in its last bit, as that of Floor does.
  picks = 4096,  ///< Of its first operand, it reads only the elements that it gives.
  looks_up = 8192,     ///< Elementwise in its first operand. The others are tables.
  by_channel = 16384,  ///< Elementwise in its first operand. The others are vectors, along its last axis.
  blends = 32768,      ///< It reads between elements, at places that it rounds to f32.
};

/// The traits of both.
constexpr Trait operator|(Trait left, Trait right) {
  return static_cast<Trait>(static_cast<unsigned>(left) | static_cast<unsigned>(right));
}

namespace detail {

/// An attribute's value in a form that can be `constexpr`.
struct Literal {
  Sort sort = Sort::any;
  std::int64_t integer = 0;  // Also a boolean or an element type.
  double real = 0;
  std::string_view text;
  std::span<const std::int64_t> ints;

  constexpr Literal() = default;

  /// Of an integer or a real number.
  [[nodiscard]] constexpr double number() const { return real + static_cast<double>(integer); }

  /// The empty value of a sort.
  static constexpr Literal of(Sort sort) {
    Literal literal;
    literal.sort = sort;
    return literal;
  }

  template <AttributeSource T>
  constexpr explicit Literal(T value) : sort(sort_of<T>) {
    if constexpr (sort_of<T> == Sort::real) {
      real = static_cast<double>(value);
    } else if constexpr (sort_of<T> == Sort::text) {
      text = value;
    } else {
      integer = static_cast<std::int64_t>(value);
    }
  }

  [[nodiscard, gnu::noinline]] Attribute attribute() const {
    switch (sort) {
      case Sort::boolean: return integer != 0;
      case Sort::integer: return integer;
      case Sort::real: return real;
      case Sort::ints: return Ints(ints.begin(), ints.end());
      case Sort::dtype: return static_cast<DType>(integer);
      case Sort::quantization: return Quantization();
      case Sort::symbol: return Symbol{std::string(text)};
      case Sort::text: return text;
      default: return false;  // It has no value.
    }
  }
};

}  // namespace detail

/// What a declaration says of one attribute.
struct AttributeSpec {
  /// Where the value comes from when it is not given.
  enum class Source : std::uint8_t {
    none,        ///< Nowhere: it is required.
    fallback,    ///< The declared default.
    completion,  ///< The op's `complete` function works it out.
  };
  /// MLIR text leaves out an attribute that the result types imply.
  enum class Implied : std::uint8_t {
    no,
    by_result_dtype,
    by_result_count,
    by_result_quantization,
    by_last_dtype
  };

  /// As declared. `fallback` has a value if that is the `source`.
  std::string_view name;
  Sort sort = Sort::any;
  Source source = Source::none;
  Implied implied = Implied::no;
  detail::Literal fallback;
  std::span<const std::string_view> texts{};  ///< All that a text may be; any if there are none.

  /// Whether it may hold this text.
  [[nodiscard]] constexpr bool allows(std::string_view text) const {
    bool allowed = texts.empty();
    for (const std::string_view known : texts) {
      allowed = allowed || known == text;
    }
    return allowed;
  }
};

/// What an op does with an operand. `pattern/facts.hpp` has the words that declare each.
enum class OperandRole : std::uint8_t {
  other,
  moved,
  converted,
  added,
  subtracted,
  multiplied,
  index,
  divisor,
  restricted,
};

/// What a declaration says of one operand, or of each in a list.
struct OperandFact {
  /// Gives numbers for which this op is defined and far from its poles, or nothing if any will do.
  using Domain = std::optional<Range> (*)(Op);

  OperandRole role = OperandRole::other;  ///< As declared.
  Domain domain = nullptr;                ///< For an index, a divisor or a restricted operand.
};

/// An op's operand names. One may end in `...` and stands for a list. Trailing ones may end in `?`:
/// the builder fills those with zeros when they are left out.
struct OperandList {
  std::span<const std::string_view> names;  ///< With their suffixes.

  /// Whether one is a list.
  [[nodiscard]] constexpr bool is_variadic() const { return count_ending("...") != 0; }
  /// The number that may be left out.
  [[nodiscard]] constexpr std::size_t optional() const { return count_ending("?"); }
  /// The number that are neither a list nor optional.
  [[nodiscard]] constexpr std::size_t required() const {
    return names.size() - count_ending("...") - optional();
  }

  /// Which of the names this is, once its suffix is added. Their number if it is none.
  [[nodiscard]] constexpr std::size_t position(std::string_view bare) const {
    std::size_t at = 0;
    while (at < names.size() && names[at].substr(0, names[at].find_first_of(".?")) != bare) {
      ++at;
    }
    return at;
  }

  /// Which of the names stands for operand `index` of an op that has `count`.
  [[nodiscard]] constexpr std::size_t position(std::size_t index, std::size_t count) const {
    for (std::size_t at = 0; at < names.size() && at <= index; ++at) {
      if (names[at].ends_with("...")) {
        return count - index < names.size() - at ? names.size() - (count - index) : at;
      }
    }
    return index;
  }

  /// The name of operand `index` of an op that has `count`, without its suffix.
  [[nodiscard, gnu::cold]] std::string name(std::size_t index, std::size_t count) const {
    for (const std::string_view declared : names) {
      const bool is_list = declared.ends_with("...");
      const std::size_t length = is_list ? count + 1 - std::min(count + 1, names.size()) : 1;
      if (index < length) {
        const std::string_view bare = declared.substr(0, declared.find_first_of(".?"));
        return is_list ? str(bare, '[', index, ']') : std::string(bare);
      }
      index -= length;
    }
    return "?";
  }

 private:
  [[nodiscard]] constexpr std::size_t count_ending(std::string_view suffix) const {
    std::size_t count = 0;
    for (const std::string_view name : names) {
      count += name.ends_with(suffix) ? 1U : 0U;
    }
    return count;
  }
};

/// Everything known of a kind of op. `declare` makes these; an opaque op has one with only a name.
struct OpSpec {
  std::string_view name;       ///< With its dialect: "tf.Relu".
  std::uint64_t id = 0;        ///< The hash of its name, because addresses differ between shared libraries.
  Trait traits = Trait::none;  ///< Test them with `has`.
  OperandList operands;        ///< Their names.
  std::size_t fixed_operands = 0;  ///< All but a list.
  bool variadic = false;           ///< Whether it takes a list.
  /// One for each of the first names. Read them through `fact`.
  std::array<OperandFact, 8> fact_table{};
  /// Read these two through `attributes`.
  std::array<AttributeSpec, 10> attribute_table{};
  std::size_t attribute_count = 0;
  std::size_t regions = 0;  ///< How many it holds.
  /// Inference for one result, or for any number. What it throws is the verifier's message.
  Type (*infer_one)(const Signature&) = nullptr;
  Types (*infer_many)(const Signature&) = nullptr;
  /// Turns what a rule wrote into what the op needs: aligned ranks, zero points, shape operands. Like
  /// inference, it may depend only on types, attributes and constants, as what it gave is remembered.
  void (*complete)(Builder&, Draft&) = nullptr;
  /// Draws valid operands and attributes for `check`.
  void (*sample)(Sampler&) = nullptr;
  /// For a declaration that is made at run time: what graphs, dialects and kernel tables hold to keep it
  /// alive.
  detail::Shared (*keep)(const OpSpec&) = nullptr;

  /// A spec with nothing declared.
  static constexpr OpSpec named(std::string_view name, Trait traits = Trait::effectful) {
    OpSpec spec;
    spec.name = name;
    spec.id = detail::hash_name(name);
    spec.traits = traits;
    spec.variadic = true;
    return spec;
  }

  /// False for an opaque or a builtin op.
  [[nodiscard]] bool is_declared() const { return infer_one != nullptr || infer_many != nullptr; }
  /// Whether it has all of these traits.
  [[nodiscard]] constexpr bool has(Trait wanted) const { return (traits | wanted) == traits; }
  /// Whether it is `elementwise`, `looks_up` or `by_channel`.
  [[nodiscard]] constexpr bool is_pointwise() const {
    return has(Trait::elementwise) || has(Trait::looks_up) || has(Trait::by_channel);
  }
  /// What is declared of operand `index` of an op that has `count`.
  [[nodiscard]] const OperandFact& fact(std::size_t index, std::size_t count) const {
    static constexpr OperandFact nothing;
    const std::size_t at = operands.position(index, count);
    return at < fact_table.size() ? fact_table[at] : nothing;
  }
  /// The name up to its first dot.
  [[nodiscard]] constexpr std::string_view dialect() const { return name.substr(0, name.find('.')); }
  /// In the order of declaration.
  [[nodiscard]] constexpr std::span<const AttributeSpec> attributes() const {
    return {attribute_table.data(), attribute_count};
  }
  /// Null if it declares none of that name.
  [[nodiscard]] constexpr const AttributeSpec* find_attribute(std::string_view wanted) const {
    for (const AttributeSpec& attribute : attributes()) {
      if (detail::same_name(attribute.name, wanted)) {
        return &attribute;
      }
    }
    return nullptr;
  }
};

namespace detail {

inline void keep_alive(const OpSpec& op, Table<Shared>& kept) {
  if (op.keep != nullptr) {
    kept.push_back(op.keep(op));
  }
}

/// Of the ops that stand for a model's own. What follows the dot is their name in the model.
inline constexpr std::string_view custom_dialect = "custom";
inline constexpr std::string_view custom_op_advice = "; a rule file can declare it with custom_op";

}  // namespace detail

/// The ops that every graph knows.
namespace builtin {
/// One constant op serves all dialects; writers spell it as each needs.
inline constexpr OpSpec constant = OpSpec::named("graft.constant", Trait::none);
/// Defines one argument of a region.
inline constexpr OpSpec argument = OpSpec::named("graft.argument");
/// Uses the results of a region.
inline constexpr OpSpec yield = OpSpec::named("graft.yield");
}  // namespace builtin

/// The ops that a reader recognises. Join dialects with `+`.
class Dialect {
 public:
  Dialect() = default;

  /// The declarations must outlive the dialect, as `constexpr` ones do.
  template <std::derived_from<OpSpec>... Ops>
  explicit Dialect(const Ops&... ops) {
    add({&ops...});
  }

  /// The op of that full name, such as "tf.Relu", or null.
  [[nodiscard]] const OpSpec* find(std::string_view name) const {
    const detail::Id row =
        by_name_.find(detail::hash_name(name), [&](detail::Id other) { return ops_[other]->name == name; });
    return row == detail::no_id ? nullptr : ops_[row];
  }

  /// In the order of declaration.
  [[nodiscard]] const std::vector<const OpSpec*>& ops() const { return ops_; }

  /// The ops of both. Of two with one name, the left one counts.
  friend Dialect operator+(Dialect left, const Dialect& right) {
    left.add(right.ops_);
    return left;
  }

 private:
  [[gnu::noinline]] void add(const std::vector<const OpSpec*>& ops) {
    for (const OpSpec* op : ops) {
      if (find(op->name) == nullptr) {
        ops_.push_back(op);
        by_name_.add(detail::hash_name(op->name), ops_.size() - 1);
        detail::keep_alive(*op, kept_);
      }
    }
  }

  std::vector<const OpSpec*> ops_;
  detail::HashIndex by_name_;
  detail::Table<detail::Shared> kept_;
};

}  // namespace graft
