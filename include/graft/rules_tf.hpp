// The rules that lower TensorFlow, in groups and phases.
#pragma once

#include "graft/ir/entry.hpp"
#include "graft/rules/phase.hpp"
#include "graft/targets/iree.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_RULES)
#include "graft/rules/lower/bitcast.hpp"
#include "graft/rules/lower/complex.hpp"
#include "graft/rules/lower/crop.hpp"
#include "graft/rules/lower/displace.hpp"
#include "graft/rules/lower/division.hpp"
#include "graft/rules/lower/einsum.hpp"
#include "graft/rules/lower/elementwise.hpp"
#include "graft/rules/lower/fake_quant.hpp"
#include "graft/rules/lower/fourier.hpp"
#include "graft/rules/lower/gather.hpp"
#include "graft/rules/lower/generate.hpp"
#include "graft/rules/lower/layers.hpp"
#include "graft/rules/lower/layout.hpp"
#include "graft/rules/lower/math.hpp"
#include "graft/rules/lower/patches.hpp"
#include "graft/rules/lower/power.hpp"
#include "graft/rules/lower/products.hpp"
#include "graft/rules/lower/rearrange.hpp"
#include "graft/rules/lower/reduce.hpp"
#include "graft/rules/lower/resize.hpp"
#include "graft/rules/lower/run_time_slice.hpp"
#include "graft/rules/lower/scan.hpp"
#include "graft/rules/lower/scatter.hpp"
#include "graft/rules/lower/sort.hpp"
#include "graft/rules/lower/strided_slice.hpp"
#include "graft/rules/lower/window.hpp"
#include "graft/rules/round_trips.hpp"
#include "graft/rules/simplify.hpp"
#include "graft/rules/steps.hpp"
#include "graft/rules/tosa/algebra.hpp"
#include "graft/rules/tosa/chains.hpp"
#include "graft/rules/tosa/channels.hpp"
#include "graft/rules/tosa/empty.hpp"
#include "graft/rules/tosa/fuse.hpp"
#include "graft/rules/tosa/limits.hpp"
#include "graft/rules/tosa/padding.hpp"
#include "graft/rules/tosa/rank.hpp"
#include "graft/rules/tosa/tidy.hpp"
#include "graft/rules/tosa/types.hpp"
#endif

namespace graft::rules {

/// The groups are named after their phases. Of two more, `tidy` cleans up during the last two, and `empty`
/// removes empty tensors during all. The workarounds of every target come last; `graft::lowering` swaps
/// them for those of its own.
GRAFT_ENTRY RuleSet tf_lowering();

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_RULES)

GRAFT_ENTRY RuleSet tf_lowering() {
  using namespace detail;  // NOLINT(google-build-using-namespace)
  const RuleSet on_elements =
      join({half_precision, arithmetic, divisions, powers, special_functions, activations, smooth_activations,
            activation_gradients, logic, choices, bit_operations, fake_quantisation, casts, bitcasts});

  const RuleSet on_axes = join({reductions, scans, searches, rankings, segments});

  const RuleSet on_layout = join({shapes, generators, layout, blocks, rearrangements, batched_blocks,
                                  strided_slices, gathers, scatters, displacements, diagonals, croppings});

  const RuleSet on_layers = join({convolutions, transposed_convolutions, pools, gathered_windows, resizes,
                                  products, einsums, normalisations});

  // A shape that these need may only become known during the lowering.
  const RuleSet on_moving_slices = join({run_time_slices}).lasting(phase::lower - phase::simplify);
  const RuleSet on_signals = join({complex_parts, complex_arithmetic, native_transforms, other_transforms})
                                 .lasting(phase::lower - phase::simplify);
  const RuleSet simpler =
      join({simplify, exact_quotients, rejoined_parts, dilations, on_moving_slices, on_signals});

  const RuleSet lower = on_elements + on_axes + on_layout + on_layers;
  const RuleSet optimize = join({neutral_arithmetic, clamps, transposes, nested_slices, padded_windows,
                                 fusions, chains, idle_channels});

  const RuleSet legalize = join({narrow_integers, missing_casts, wide_integers, level_limits, high_ranks});

  const RuleSet all =
      join({empty_tensors})
          .named("empty")
          .delayed(phase::simplify)
          .lasting(phase::legalize - phase::simplify) +
      simpler.named("simplify").delayed(phase::simplify) + lower.named("lower").delayed(phase::lower) +
      join({tidy}).named("tidy").delayed(phase::optimize).lasting(phase::legalize - phase::optimize) +
      optimize.named("optimize").delayed(phase::optimize) +
      legalize.named("legalize").delayed(phase::legalize);
  return all.written_as(graft::detail::Provenance::shipped) + mlir_22_workarounds() +
         workarounds({}, scattered_slices);
}

#endif

}  // namespace graft::rules
