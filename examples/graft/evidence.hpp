// The rules with more evidence than tests, between spaces. tests/docs/evidence.py writes this.
#pragma once

#include <string_view>

namespace command::evidence {

// clang-format off
inline constexpr std::string_view proved = " "
    "drop-relu-after-squared-difference tfl-relu tfl-relu6 tfl-relu-n1-to-1 tfl-relu-0-to-1 "
    "tfl-leaky-relu tfl-prelu tfl-hard-swish tfl-logistic tfl-tanh tfl-elu tfl-gelu tfl-add tfl-sub "
    "tfl-mul tfl-div tfl-integer-floor-div tfl-floor-mod tfl-pow tfl-squared-difference tfl-cast "
    "tfl-dequantize-half tfl-abs tfl-neg tfl-sign tfl-square tfl-ceil tfl-floor tfl-round tfl-exp tfl-log "
    "tfl-sqrt tfl-rsqrt tfl-sin tfl-cos tfl-equal tfl-not-equal tfl-less tfl-less-equal tfl-greater "
    "tfl-greater-equal tfl-logical-and tfl-logical-or tfl-logical-not tfl-atan2 tfl-bitwise-xor "
    "tfl-right-shift tfl-stablehlo-add tfl-stablehlo-multiply tfl-stablehlo-maximum tfl-stablehlo-minimum "
    "tfl-real tfl-imag tfl-complex-abs int8-add-at-once int8-sub-at-once int8-prelu-as-maximum "
    "drop-identity inv-as-reciprocal drop-relu-of-squared-difference "
    "drop-relu-of-integer-squared-difference exact-quotient-before-step exact-scaled-quotient-before-step "
    "exact-reciprocal-before-step exact-div-no-nan-before-step add sub mul maximum minimum "
    "squared-difference square neg narrow-neg abs floor exp log rsqrt reciprocal sqrt floor-div "
    "truncate-div integer-div integer-mod integer-floor-div integer-floor-mod div-no-nan mul-no-nan ceil "
    "round round-integers sign sin cos erf erfc expm1 log1p is-nan is-inf is-finite approximate-equal "
    "sigmoid tanh relu relu6 integer-relu integer-relu6 leaky-relu elu selu softplus softsign "
    "sigmoid-grad tanh-grad relu-grad relu6-grad equal boolean-equal not-equal greater greater-equal less "
    "less-equal logical-and logical-or logical-not select drop-decided-select clip-by-constants clip "
    "invert bitwise-and bitwise-or bitwise-xor left-shift right-shift cast-to-same cast-float-to-boolean "
    "cast-boolean-to-float cast-float-to-integer cast-between-floats cast-integer drop-idle-cast "
    "drop-idle-clamp drop-neutral-operand drop-double-negation drop-double-not merge-rescales "
    "chain-as-table widen-binary widen-product zero-extend saturate-to-bytes boolean-through-i8 "
    "boolean-by-comparing clamp-as-extrema mul-by-zero-as-sub add-nudged sub-nudged add-nudged-up "
    "add-nudged-down extremum-between-rescales floor-shift-by-rounding logical-shift-by-arithmetic "
    "wrap-by-shifts complement-by-subtracting ";
inline constexpr std::string_view bounded = " "
    "tfl-range tfl-float-range tfl-zeros-like tfl-reshape tfl-expand-dims tfl-broadcast-to tfl-fill "
    "tfl-shape tfl-transpose tfl-slice tfl-tile tfl-reverse tfl-space-to-depth tfl-depth-to-space "
    "tfl-resize-nearest tfl-pad tfl-pad-with-value tfl-mirror-pad tfl-concatenation tfl-pack tfl-unpack "
    "tfl-split tfl-split-v tfl-gather tfl-gather-nd tfl-embedding-lookup tfl-select tfl-sparse-to-dense "
    "tfl-dynamic-update-slice tfl-reverse-sequence tfl-matrix-set-diag tfl-dilate tfl-broadcast-args "
    "tfl-rank join-storage-casts drop-empty-from-concat pad-of-nothing drop-identity-n "
    "drop-pack-of-unpack drop-concat-of-split drop-concat-of-uneven-split slice-at-run-time select-rows "
    "reshape shape fill-with-constant fill broadcast-to-same broadcast-to rank size shape-n zeros-like "
    "ones-like empty-as-zeros broadcast-args range ensure-shape move-scalar transpose pad pad-with-value "
    "slice concat pack split unpack blocks-channels-last depth-to-space space-to-depth tile reverse "
    "mirror-pad pad-with-run-time-value split-unevenly gather-first-axis gather gather-nd gather-nd-whole "
    "scatter-update band-part scatter-last-update roll roll-at-run-time reverse-sequence update-nothing "
    "matrix-diag matrix-diag-v3 set-main-diagonal set-diagonal patches-that-tile image-patches "
    "resize-nearest-by-gathers drop-idle-move drop-idle-transpose merge-reshapes merge-transposes "
    "transpose-as-reshape merge-slices join-slices slice-of-pad widen-indices ";
// clang-format on

}  // namespace command::evidence
