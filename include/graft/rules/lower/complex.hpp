// Splits complex numbers into two tensors of floats.
//
// Each rule works on the parts of its operands, and joins its own with Complex. Where that meets the Real or
// Imag of a user, both go. So no complex value is left between ports that hold floats.
#pragma once

#include "graft/ir/complex.hpp"
#include "graft/rules/common.hpp"

namespace graft::rules::detail {

inline constexpr auto constant_part =
    function<"constant_part">([](const Tensor& numbers, std::int64_t index) {
      return graft::detail::complex_part(numbers, static_cast<std::size_t>(index));
    });

inline constexpr auto only_moves = function<"only_moves">([](Op op) {
  return std::ranges::any_of(op.spec().fact_table,
                             [](const OperandFact& each) { return each.role == OperandRole::moved; });
});

// clang-format off
inline constexpr auto spread_to_result = phrase<"spread_to_result">(x)(
    if_else(same_shape(x, result), x, tf::BroadcastTo(x, shape_of(result))));

inline constexpr auto real_parts = phrase<"real_parts">(xs)(
    each(x.in(xs), if_else(is_complex(x), tf::Real(x), x)));
inline constexpr auto imaginary_parts = phrase<"imaginary_parts">(xs)(
    each(x.in(xs), if_else(is_complex(x), tf::Imag(x), x)));

inline constexpr auto sum_of_squares = phrase<"sum_of_squares">(x, y)(
    tf::AddV2(tf::Square(x), tf::Square(y)));

/// The parts of `x` can be divided by this, and then squared, without overflow or underflow.
inline constexpr auto complex_unit = phrase<"complex_unit">(x)(
    clamped(tf::Maximum(tf::Abs(tf::Real(x)), tf::Abs(tf::Imag(x))), 0x1p-100, 0x1p100));

/// `x` times the number with the parts `p` and `q`.
inline constexpr auto complex_product = phrase<"complex_product">(x, p, q)(
    tf::Complex(tf::Sub(tf::Mul(tf::Real(x), p), tf::Mul(tf::Imag(x), q)),
                tf::AddV2(tf::Mul(tf::Real(x), q), tf::Mul(tf::Imag(x), p))));

inline constexpr auto complex_parts = rule_table(
    rule<"real-part">(tf::Real(tf::Complex(x, _)) >> spread_to_result(x)),
    rule<"imaginary-part">(tf::Imag(tf::Complex(_, y)) >> spread_to_result(y)),
    // Folding leaves a large splat alone.
    rule<"real-part-of-constant">(tf::Real(constant(c)) >> constant_part(c, 0)),
    rule<"imaginary-part-of-constant">(tf::Imag(constant(c)) >> constant_part(c, 1)),

    rule<"move-complex">(any_op(many(xs))
        >> each(y.in(results_of(like(result)(real_parts(xs)))),
                z.in(results_of(like(result)(imaginary_parts(xs)))), tf::Complex(y, z)))
        .when(is_complex(result) && only_moves(result))
        .priority(-1),
    rule<"cast-to-complex">(tf::Cast(x)
        >> let(y = like(result)(x, attr<"DstT"> = DType::f32), tf::Complex(y, tf::ZerosLike(y))))
        .when(is_complex(result) && !is_complex(x)),
    rule<"cast-of-complex">(tf::Cast(x) >> if_else(is_complex(result), x, like(result)(tf::Real(x))))
        .when(is_complex(x)));

inline constexpr auto complex_arithmetic = rule_table(
    rule<"complex-sum">(one_of(tf::Add, tf::AddV2, tf::Sub, tf::Neg)(many(xs))
        >> tf::Complex(like(result)(real_parts(xs)), like(result)(imaginary_parts(xs))))
        .when(is_complex(result)),
    rule<"conjugate">(tf::Conj(x) >> tf::Complex(tf::Real(x), tf::Neg(tf::Imag(x)))),
    rule<"complex-mul">(tf::Mul(x, y) >> complex_product(x, tf::Real(y), tf::Imag(y)))
        .when(is_complex(result))
        .exact_if(Assumption::finite),
    rule<"complex-div">(tf::RealDiv(x, y)
        >> let(factor = tf::Reciprocal(complex_unit(y)),
               p = tf::Mul(tf::Real(y), factor),
               q = tf::Mul(tf::Imag(y), factor),
               share = tf::RealDiv(factor, sum_of_squares(p, q)),
               complex_product(x, tf::Mul(p, share), tf::Neg(tf::Mul(q, share)))))
        .when(is_complex(result))
        .exact_if(Assumption::moderate),
    // TensorFlow multiplies the difference by its conjugate.
    rule<"complex-squared-difference">(tf::SquaredDifference(x, y)
        >> let(d = tf::Sub(x, y), z = sum_of_squares(tf::Real(d), tf::Imag(d)),
               tf::Complex(z, tf::ZerosLike(z))))
        .when(is_complex(result))
        .exact_if(Assumption::moderate),
    rule<"complex-exp">(tf::Exp(x)
        >> let(factor = tf::Exp(tf::Real(x)),
               tf::Complex(tf::Mul(factor, tf::Cos(tf::Imag(x))), tf::Mul(factor, tf::Sin(tf::Imag(x))))))
        .when(is_complex(result))
        .exact_if(Assumption::moderate),
    rule<"complex-abs">(tf::ComplexAbs(x)
        >> let(unit = complex_unit(x),
               factor = tf::Reciprocal(unit),
               tf::Mul(unit, tf::Sqrt(sum_of_squares(tf::Mul(tf::Real(x), factor),
                                                     tf::Mul(tf::Imag(x), factor))))))
        .exact_if(Assumption::finite));
// clang-format on

}  // namespace graft::rules::detail
