// Names for parts of rules: a phrase for a term, and an extractor for what C++ works out about a match.
#pragma once

#include <array>
#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/unpack.hpp>
#include <boost/preprocessor/seq/for_each.hpp>
#include <boost/preprocessor/variadic/to_seq.hpp>

#include "graft/pattern/function.hpp"

namespace graft {
namespace detail {

template <Name N, IsTerm Definition>
struct Phrase : Uncalled<N> {
  static constexpr Node node{
      .form = Form::phrase, .name = N.view(), .definition = table_of<Definition>.nodes};

  PackedTerm<Definition::node_count> definition;

  template <TermSource... Arguments>
  constexpr auto operator()([[maybe_unused]] Arguments... arguments) const {
    if constexpr (sizeof...(Arguments) + 1 == Definition::outline.children.size()) {
      Term<Phrase, AsTerm<Arguments>...> term{{node, {arguments...}}};
      term.nodes[0].definition = definition.nodes;
      return term;
    } else {
      return make_term<Misuse<Mistake::wrong_operand_count, N>>();
    }
  }
};

template <Name N, Name... Parameters>
struct PhraseHeading {
  template <TermSource Body>
  constexpr auto operator()(Body body) const {
    const auto definition = make_term<Head<Form::definition, Sort::any, N>>(Var<Parameters>{}..., body);
    return Phrase<N, std::remove_const_t<decltype(definition)>>{{}, definition};
  }
};

/// "g.pad", for the field "pad" of the record "g".
template <std::size_t A, std::size_t B>
constexpr Name<A + B> field_name(Name<A> owner, Name<B> field) {
  Name<A + B> joined;
  std::copy_n(owner.text, A, joined.text);
  joined.text[A - 1] = '.';
  std::copy_n(field.text, B, joined.text + A);
  return joined;
}

/// What `GRAFT_RECORD` defines.
template <class T>
concept IsRecord = requires { T::field_sorts; };

/// What `record` gives.
template <class T>
concept IsRecordVariable = IsRecord<typename T::RecordType>;

template <IsHead H, IsRecordVariable Variables>
struct Extraction {
  using Binds = Variables;
};

template <IsTerm Pattern, IsHead H, IsRecordVariable Variables>
constexpr auto bind_to(const Pattern& pattern, Extraction<H, Variables> /*extraction*/, Form /*lookup*/) {
  return boost::hana::unpack(Variables{}.all_fields(), [&](int /*before_the_first_comma*/, auto... fields) {
    return make_term<H>(pattern, fields...);
  });
}

template <Name N, PlainLambda F, class Signature = decltype(&F::operator())>
struct Extractor;

template <Name N, PlainLambda F, IsRecord Record, class Subject>
struct Extractor<N, F, Record (F::*)(Subject) const> {
  static void extract(const Datum& subject, Datum* fields) {
    F{}(subject.as<std::remove_cvref_t<Subject>>()).move_fields(fields);
  }

  static constexpr Node node{.form = Form::extract,
                             .handles_ops = is_op_parameter<Subject>,
                             .name = N.view(),
                             .parameters = Record::field_sorts,
                             .extract = &extract};

  using Result = Record;

  template <IsRecordVariable Variables>
    requires std::same_as<typename Variables::RecordType, Record>
  constexpr Extraction<Extractor, Variables> operator()(Variables /*record*/) const {
    return {};
  }
};

}  // namespace detail

/// Names a term, for either side of a rule or for a guard. Rules print it by that name:
///
///   constexpr auto divided = phrase<"divided">(x, y)(tosa::mul(x, tosa::reciprocal(y)));
///
/// It sees its parameters and `result`, and no other variable of a rule. Keep it at namespace scope, or
/// `static`.
template <Name N, Name... Parameters>
constexpr detail::PhraseHeading<N, Parameters...> phrase(Var<Parameters>... /*parameters*/) {
  return {};
}

/// Makes a lambda from a `Value`, an `Op` or any attribute type to a record usable on the left:
///
///   GRAFT_RECORD(Window, (Ints, pad), (Ints, stride));
///   constexpr auto window = extractor<"window">([](Op op) { return Window{...}; });
///   constexpr auto g = record<"g", Window>;
///
/// Then `tf::Conv2D(x, w).as(window(g))` binds `g.pad` and `g.stride`. It does not match if the lambda
/// declines.
template <Name N, detail::PlainLambda F>
constexpr detail::Extractor<N, F> extractor(F /*lambda*/) {
  return {};
}

/// A variable for each field of a record.
template <Name N, detail::IsRecord Record>
inline constexpr typename Record::template Variables<N> record{};

}  // namespace graft

#define GRAFT_DETAIL_FIELDS(use, ...) \
  BOOST_PP_SEQ_FOR_EACH(GRAFT_DETAIL_FIELD, use, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__))
#define GRAFT_DETAIL_FIELD(step, use, field) use field
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names.
#define GRAFT_DETAIL_MEMBER(type, name) type name{};
#define GRAFT_DETAIL_SORT(type, name) ::graft::detail::sort_of<type>,
#define GRAFT_DETAIL_MOVE(type, name) *graft_out++ = ::std::move(name);
#define GRAFT_DETAIL_VARIABLE(type, name) \
  ::graft::Var<::graft::detail::field_name(N, ::graft::Name(#name))> name;
#define GRAFT_DETAIL_LISTED(type, name) , name

/// Defines a struct that an extractor can give, from pairs of a type and a name.
#define GRAFT_RECORD(Record, ...)                                                                        \
  struct Record {                                                                                        \
    GRAFT_DETAIL_FIELDS(GRAFT_DETAIL_MEMBER, __VA_ARGS__)                                                \
    static constexpr ::std::array field_sorts{GRAFT_DETAIL_FIELDS(GRAFT_DETAIL_SORT, __VA_ARGS__)};      \
    void move_fields(::graft::detail::Datum* graft_out) {                                                \
      GRAFT_DETAIL_FIELDS(GRAFT_DETAIL_MOVE, __VA_ARGS__)                                                \
    }                                                                                                    \
    template <::graft::Name N>                                                                           \
    struct Variables {                                                                                   \
      using RecordType = Record;                                                                         \
      GRAFT_DETAIL_FIELDS(GRAFT_DETAIL_VARIABLE, __VA_ARGS__)                                            \
      [[nodiscard]] constexpr auto all_fields() const {                                                  \
        return ::boost::hana::make_basic_tuple(0 GRAFT_DETAIL_FIELDS(GRAFT_DETAIL_LISTED, __VA_ARGS__)); \
      }                                                                                                  \
    };                                                                                                   \
  }
// NOLINTEND(bugprone-macro-parentheses)
