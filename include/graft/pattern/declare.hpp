// Declares an op, once, for patterns, the builder, readers, the verifier and `check`:
//
//   inline constexpr auto LeakyRelu = declare<"tf.LeakyRelu">(
//       operands<"features">, attribute<"alpha", double>(0.2), Trait::elementwise, infer_float_unary);
//
// After the operands come, in any order: attributes, traits, facts about operands (facts.hpp), `regions<N>`,
// and functions that are told apart by their parameter.
//
//   Type (const Signature&) or Types (const Signature&)    inference; required
//   void (Builder&, Draft&)                                completion
//   void (Sampler&)                                        the sampler; by default, broadcasting operands
#pragma once

#include <array>
#include <concepts>
#include <string_view>

#include "graft/ir/builder.hpp"
#include "graft/ir/name.hpp"
#include "graft/ir/op_spec.hpp"
#include "graft/ir/sampler.hpp"
#include "graft/pattern/facts.hpp"
#include "graft/pattern/operator.hpp"

namespace graft {
namespace detail {

template <Name... Names>
struct OperandNames {
  static constexpr std::array<std::string_view, sizeof...(Names)> names{Names.view()...};
  static constexpr OperandList list{names};
};

template <std::int64_t... Elements>
struct IntsLiteral {
  static constexpr std::array<std::int64_t, sizeof...(Elements)> elements{Elements...};
};

template <Name... Texts>
struct TextList {
  static constexpr std::array<std::string_view, sizeof...(Texts)> texts{Texts.view()...};
};

struct Completed {};

template <Name N, AttributeType T, bool Required>
struct AttributePart {
  static constexpr AttributeFacts facts{N.view(), sort_of<T>, Required};
  AttributeSpec spec{N.view(), sort_of<T>, AttributeSpec::Source::none, AttributeSpec::Implied::no, {}};

  /// With a default.
  template <AttributeSource Given>
  constexpr auto operator()(Given fallback) const {
    static_assert(sort_of<Given> == sort_of<T>, "the default must have the attribute's type");
    return optional(AttributeSpec::Source::fallback, Literal(fallback));
  }
  template <std::int64_t... Elements>
    requires std::same_as<T, Ints>
  constexpr auto operator()(IntsLiteral<Elements...> /*fallback*/) const {
    Literal literal = Literal::of(Sort::ints);
    literal.ints = IntsLiteral<Elements...>::elements;
    return optional(AttributeSpec::Source::fallback, literal);
  }
  constexpr auto operator()(Completed /*tag*/) const {
    return optional(AttributeSpec::Source::completion, {});
  }

  /// With all the texts that it may hold, so that a rule which names another does not compile.
  template <Name... Texts>
    requires std::same_as<T, Text>
  [[nodiscard]] constexpr AttributePart among(TextList<Texts...> list) const {
    AttributePart limited = *this;
    limited.spec.texts = list.texts;
    return limited;
  }

 private:
  [[nodiscard]] constexpr AttributePart<N, T, false> optional(AttributeSpec::Source source,
                                                              Literal literal) const {
    return {{spec.name, spec.sort, source, spec.implied, literal, spec.texts}};
  }
};

template <std::size_t Count>
struct RegionCount {
  static constexpr std::size_t count = Count;
};

template <class Part>
concept IsAttributePart = requires { Part::facts; };

template <class Part>
concept IsFactPart = requires { Part::subjects; };

template <class Part>
concept InfersOne = std::convertible_to<Part, Type (*)(const Signature&)>;

template <class Part>
concept InfersMany = std::convertible_to<Part, Types (*)(const Signature&)>;

template <class Part>
concept DeclarationPart =
    IsAttributePart<Part> || IsFactPart<Part> || InfersOne<Part> || InfersMany<Part> ||
    std::same_as<Part, Trait> || requires { Part::count; } ||
    std::convertible_to<Part, void (*)(Builder&, Draft&)> || std::convertible_to<Part, void (*)(Sampler&)>;

template <DeclarationPart Part>
constexpr void add_part(OpSpec& spec, const Part& part) {
  if constexpr (IsAttributePart<Part>) {
    spec.attribute_table.at(spec.attribute_count++) = part.spec;
  } else if constexpr (IsFactPart<Part>) {
    for (const std::string_view subject : Part::subjects) {
      spec.fact_table.at(spec.operands.position(subject)) = {part.role, part.domain};
    }
  } else if constexpr (std::same_as<Part, Trait>) {
    spec.traits = spec.traits | part;
  } else if constexpr (requires { Part::count; }) {
    spec.regions = Part::count;
  } else if constexpr (InfersOne<Part>) {
    spec.infer_one = part;
  } else if constexpr (InfersMany<Part>) {
    spec.infer_many = part;
  } else if constexpr (std::convertible_to<Part, void (*)(Sampler&)>) {
    spec.sample = part;
  } else {
    spec.complete = part;
  }
}

template <DeclarationPart Part>
constexpr bool names_only_operands([[maybe_unused]] OperandList list) {
  bool known = true;
  if constexpr (IsFactPart<Part>) {
    for (const std::string_view subject : Part::subjects) {
      known = known && list.position(subject) < list.names.size();
    }
  }
  return known;
}

template <DeclarationPart Part>
constexpr AttributeFacts facts_of() {
  if constexpr (IsAttributePart<Part>) {
    return Part::facts;
  } else {
    return {};
  }
}

/// What the compiler must know of an op to check its uses.
template <Name N, class Operands, DeclarationPart... Parts>
struct Declaration {
  static constexpr std::array<AttributeFacts, sizeof...(Parts)> attributes{facts_of<Parts>()...};
  static constexpr OpFacts facts{N.view(), Operands::list, attributes, (InfersOne<Parts> || ...)};
};

}  // namespace detail

/// The operands' names. One may end in `...` for a list; trailing ones may end in `?` if the op's
/// completion fills them with zeros.
template <Name... Names>
inline constexpr detail::OperandNames<Names...> operands{};

/// A required attribute. Call it with a default, or with `completed`, to make it optional.
template <Name N, AttributeType T>
inline constexpr detail::AttributePart<N, T, true> attribute{};

/// A default for a list of integers: `attribute<"dilations", Ints>(default_ints<1, 1, 1, 1>)`.
template <std::int64_t... Elements>
inline constexpr detail::IntsLiteral<Elements...> default_ints{};

/// What a text may be: `attribute<"padding", Text>.among(texts<"SAME", "VALID">)`.
template <Name... Texts>
inline constexpr detail::TextList<Texts...> texts{};

/// In place of a default: the op's completion works the attribute out.
inline constexpr detail::Completed completed{};

/// An attribute that gives the first result's element type. MLIR text leaves it out.
template <Name N>
inline constexpr detail::AttributePart<N, DType, true> result_dtype{
    {N.view(), Sort::dtype, AttributeSpec::Source::none, AttributeSpec::Implied::by_result_dtype, {}}};

/// The same for the last result.
template <Name N>
inline constexpr detail::AttributePart<N, DType, true> last_result_dtype{
    {N.view(), Sort::dtype, AttributeSpec::Source::none, AttributeSpec::Implied::by_last_dtype, {}}};

/// An attribute that gives the number of results. MLIR text leaves it out.
template <Name N>
inline constexpr detail::AttributePart<N, std::int64_t, true> result_count{
    {N.view(), Sort::integer, AttributeSpec::Source::none, AttributeSpec::Implied::by_result_count, {}}};

/// An attribute that gives the first result's quantisation; by default, none. MLIR text leaves it out.
template <Name N>
inline constexpr detail::AttributePart<N, Quantization, false> result_quantization{
    {N.view(), Sort::quantization, AttributeSpec::Source::fallback,
     AttributeSpec::Implied::by_result_quantization, detail::Literal::of(Sort::quantization)}};

/// The number of regions that the op holds.
template <std::size_t Count>
inline constexpr detail::RegionCount<Count> regions{};

/// Declares an op, as the top of this file describes. Keep the result in an `inline constexpr` variable.
template <Name N, Name... Operands, detail::DeclarationPart... Parts>
constexpr auto declare(detail::OperandNames<Operands...> names, Parts... parts) {
  static_assert(((detail::InfersOne<Parts> || detail::InfersMany<Parts>)+... + 0) == 1,
                "an op needs one function that infers its result types");
  static_assert((detail::names_only_operands<Parts>(decltype(names)::list) && ...),
                "a fact is about an operand that the op does not have");
  Operator<detail::Declaration<N, decltype(names), Parts...>> op{OpSpec::named(N.view(), Trait::none)};
  op.operands = names.list;
  op.variadic = names.list.is_variadic();
  op.fixed_operands = names.list.required() + names.list.optional();
  (detail::add_part(op, parts), ...);
  return op;
}

}  // namespace graft
