// Replaces the accesses to variables and stacks by the flow of their values, through branches and loops too.
#pragma once

#include <set>
#include <utility>
#include <vector>

#include "graft/dialect/quant.hpp"
#include "graft/passes/complex.hpp"
#include "graft/passes/variables/survey.hpp"

namespace graft::detail::resources {

inline Value requantized(Builder& builder, Value value, const Quantization& quantization) {
  return value.type().quantization() == quantization
             ? value
             : quant::scast(builder, value, attr<"quantization"> = quantization);
}

/// Follows the effects of one function in their order. Each resource has two slots for its present values: a
/// variable fills the first, and a stack has its list and its size.
class Flow {
 public:
  explicit Flow(Survey& survey) : survey_(&survey), slots_(2 * survey.resources().size()) {}

  /// Afterwards the function reads each variable that is state once at its start, and writes it at its end.
  /// Every variable must have its initial value by now.
  void run(Region function) {
    const Slots written = slots_of(function, /*with_reads=*/false);
    std::vector<std::pair<const Resource*, Value>> kept;  // With their initial values.
    for (const std::size_t slot : slots_of(function, /*with_reads=*/true)) {
      const Resource& resource = survey_->resources()[slot / 2];
      Builder builder = builder_for(function, resource);
      if (resource.initial && resource.is_written && resource.initial->size() != 0) {
        const Value initial = builder.constant(as_pairs(*resource.initial));
        const Value held = tosa::variable_read(builder, initial, attr<"name"> = resource.name);
        slots_[slot] = resource.initial->dtype() == DType::complex64 ? complex_of(builder, held) : held;
        kept.insert(kept.end(), written.contains(slot) ? 1 : 0, {&resource, initial});
      } else if (resource.initial) {
        slots_[slot] = builder.constant(*resource.initial);
      }
    }
    follow(function);
    for (const auto& [resource, initial] : kept) {
      Builder builder = builder_for(function, *resource);
      const Value last = slots_[2 * resource->index];
      const Value held = last.dtype() == DType::complex64 ? pairs_of(builder, last) : last;
      builder.create(tosa::variable_write, Values{initial, held}, {{"name", resource->name}});
    }
  }

 private:
  using Slots = std::set<std::size_t>;

  static Builder builder_for(Region function, const Resource& resource) {
    Builder builder(function);
    builder.locate({.node = resource.name, .op = "variable"});
    return builder;
  }

  /// Those that the ops in a region change, at any depth.
  [[nodiscard]] Slots slots_of(Region region, bool with_reads) const {
    Slots found;
    for_each_op(region, [&](Op op) {
      const Resource* resource = survey_->subject(op);
      const Access* form = resource == nullptr ? nullptr : find_access(op);
      if (form != nullptr && !form->gives_handle() && (with_reads || form->action != Action::read)) {
        found.insert({2 * resource->index, (2 * resource->index) + (resource->is_stack ? 1 : 0)});
      }
    });
    return found;
  }

  void follow(Region region) {
    std::vector<const Resource*> opened;
    for (const Op op : region.ops()) {
      try {
        if (const Resource* resource = survey_->subject(op)) {
          const Access* form = find_access(op);
          Builder builder = builder_at(op);
          replace_op(op, access(builder, op, *form, *resource));
          opened.insert(opened.end(), form->action == Action::open ? 1 : 0, resource);
        } else if (carries_values(op)) {
          carry(op);
        }
      } catch (const Error& error) {
        throw error.at(op.place());
      }
    }
    for (const Resource* stack : opened) {
      slots_[2 * stack->index] = slots_[(2 * stack->index) + 1] = {};
    }
  }

  /// What stands for the op's results. A handle is left with no meaning.
  Values access(Builder& builder, Op op, const Access& form, const Resource& resource) {
    Value& value = slots_[2 * resource.index];
    Value& size = slots_[(2 * resource.index) + 1];
    if (!value && !form.gives_handle()) {
      decline("the stack is used outside the branch or the loop that makes it");
    }
    switch (form.action) {
      case Action::declare: return {number(builder, 0)};
      case Action::read:
        return {form.compute != nullptr ? form.compute(builder, op, value)
                                        : requantized(builder, value, op.result().type().quantization())};
      case Action::write:
        value = form.compute != nullptr ? form.compute(builder, op, value)
                                        : requantized(builder, op.operand(1), {});
        return {};
      case Action::open:
        value = reserved_list(builder, number(builder, capacity_of(resource)));
        size = number(builder, 0);
        return {size};
      case Action::push:
        value = with_item(builder, value, size, op.operand(1));
        size = tf::AddV2(builder, size, number(builder, 1));
        return {op.operand(1)};
      case Action::pop:
        size = tf::Sub(builder, size, number(builder, 1));
        return {item_of(builder, value, size, op.result().type())};
      default: return {};
    }
  }

  [[nodiscard]] Values values_in(const Slots& slots) const {
    Values values;
    for (const std::size_t slot : slots) {
      values.push_back(slots_[slot]);
    }
    return values;
  }

  /// Fills the slots from the last of `values`.
  void fill(const Slots& slots, const Values& values) {
    auto value = values.end() - std::ssize(slots);
    for (const std::size_t slot : slots) {
      slots_[slot] = *value++;
    }
  }

  /// Makes a branch or a loop give what its regions change. TOSA's must also be passed what they only read.
  void carry(Op op) {
    const bool captures = is_control_flow(op);
    const bool takes_arguments = repeats(op) || !captures;
    Slots carried = slots_of(op.region(0), !captures);
    carried.merge(slots_of(op.region(1), !captures));
    std::erase_if(carried, [this](std::size_t slot) { return !slots_[slot]; });  // Stacks made inside.
    const Values before = values_in(carried);
    for (const Region region : op.regions()) {
      Builder inner(region);
      inner.derive_from(op);
      Values first = before;
      for (Value& value : first) {
        value = takes_arguments ? inner.argument(value.type()) : value;
      }
      fill(carried, first);
      follow(region);
      const Values results = region.results();
      const bool is_condition = repeats(op) && region == op.region(0);
      inner.set_results(is_condition ? Values{results.front()} : joined(results, values_in(carried)));
    }
    if (!carried.empty()) {
      const Values operands = takes_arguments ? joined(op.operands(), before) : op.operands();
      const Values results =
          builder_at(op).create(op.spec(), operands, op.attributes(), op.regions()).results();
      fill(carried, results);
      replace_op(op, results);
    }
  }

  static Values joined(Values first, const Values& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
  }

  Survey* survey_;
  Values slots_;
};

}  // namespace graft::detail::resources
