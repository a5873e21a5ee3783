// Turns TensorList and TensorArray ops into ops on tensors that have a row for each element.
//
// No rule can do it: a list changes its type in every loop and branch that it passes through, and the shape
// of its elements may only be known where one is written.
#pragma once

#include <functional>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "graft/dialect/quant.hpp"
#include "graft/dialect/tf/lists.hpp"
#include "graft/dialect/tf/scatter.hpp"
#include "graft/dialect/tf/shape.hpp"
#include "graft/ir/entry.hpp"
#include "graft/ir/views.hpp"
#include "graft/passes/pass.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_PASSES)
#include "graft/passes/lists/splices.hpp"
#include "graft/passes/lists/survey.hpp"
#endif

namespace graft {
/// Replaces each list whose length and element shape are static, so that the graph can be run or lowered.
/// `warn` is told why any other stays. A graph with lists is also folded, which is how their sizes are found.
GRAFT_ENTRY void densify_lists(Graph& graph, const Kernels& kernels,
                               const std::function<void(const std::string&)>& warn = {});

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_PASSES)

namespace detail::lists {

inline Value i32_constant(Builder& builder, std::int64_t number) {
  return builder.constant(Tensor::splat(Type(DType::i32, {}), number));
}

inline Value reshaped(Builder& builder, Value value, const Shape& shape) {
  const Value sizes = builder.constant(Tensor::of<std::int64_t>({std::ssize(shape)}, shape).cast(DType::i32));
  return builder.create(tf::Reshape, Values{value, sizes}).result();
}

/// What an op that reads gives, for elements of a known rank.
inline Type type_read(Op op, const ListOp& form, const Type& element, const List& list) {
  if (!form.joins) {
    return form.rows ? with_rows(element, row_count(op, form, list)) : element;
  }
  if (element.rank() == 0) {
    throw Error(Error::Kind::invalid, "scalars have no axis to be joined along", op.place());
  }
  return tf::detail::with_size(element, 0, element_count({list.length, element.dim(0)}));
}

/// Tells the ops that read a list what is known of it. True if that is news.
inline bool share_knowledge(Op op, const ListOp& form, const List& list) {
  if (form.action == Action::measure) {
    Builder builder = builder_at(op);
    replace_op(op, {i32_constant(builder, list.length)});
    return true;
  }
  if (form.action != Action::read || !list.element || !list.element->is_ranked()) {
    return false;
  }
  const Type before = op.result().type();
  const Type known = type_read(op, form, *list.element, list);
  op.result().set_type(merge(before, known).value_or(before));
  return op.result().type() != before;
}

/// Whether an op reads or writes all the elements, in order.
inline bool covers_list(Op op, const ListOp& form, const List& list) {
  if (form.index == none) {
    return true;
  }
  const Tensor* indices = op.operand(form.index).constant();
  if (indices == nullptr || indices->size() != list.length) {
    return false;
  }
  Ints in_order(static_cast<std::size_t>(list.length));
  std::iota(in_order.begin(), in_order.end(), 0);
  return indices->ints() == in_order;
}

inline Value read(Builder& builder, Op op, const ListOp& form, const List& list) {
  const Value table = op.operand(form.list);
  if (form.rows && covers_list(op, form, list)) {
    return table;
  }
  const Value index = reshaped(builder, op.operand(form.index), form.rows ? Shape{dynamic} : Shape{});
  return builder.create(tf::Gather, Values{table, index}).result();
}

inline Values join(Builder& builder, Op op, const ListOp& form, const List& list) {
  const Type& element = *list.element;
  return {reshaped(builder, op.operand(form.list), type_read(op, form, element, list).shape()),
          builder.constant(Tensor::splat(Type(DType::i64, {list.length}), element.dim(0)))};
}

inline Value write(Builder& builder, Op op, const ListOp& form, const List& list) {
  const Value item = op.operand(form.item);
  const Value rows = form.rows ? item : reshaped(builder, item, with_rows(*list.element, 1).shape());
  if (covers_list(op, form, list)) {
    return reshaped(builder, rows, list.dense().shape());
  }
  const Value indices = reshaped(builder, op.operand(form.index), {dynamic, 1});
  return builder.create(tf::TensorScatterUpdate, Values{op.operand(form.list), indices, rows}).result();
}

/// What stands for the results of a list op. An element that was never written reads as zeros.
inline Values dense_results(Builder& builder, Op op, const ListOp& form, const List& list) {
  switch (form.action) {
    case Action::reserve: return {builder.constant(Tensor::splat(list.dense(), 0))};
    case Action::open: return {i32_constant(builder, 0), builder.constant(Tensor::splat(list.dense(), 0))};
    case Action::read:
      return form.joins ? join(builder, op, form, list) : Values{read(builder, op, form, list)};
    case Action::wrap:
    case Action::write: return {write(builder, op, form, list)};
    default: return {i32_constant(builder, list.length)};
  }
}

/// An array's flow carries its elements. Its handle is left with no meaning.
inline void retype(Value value, const List& list) {
  value.set_type(list.is_array && value.dtype() == DType::opaque ? Type(DType::i32, {}) : list.dense());
}

inline void rewrite_lists(Survey& survey) {
  std::vector<std::pair<Op, const List*>> users;
  for (const Op op : survey.ops()) {
    const ListOp* form = find_form(op);
    if (const List* list = form == nullptr ? nullptr : survey.list_of(subject(op, *form));
        list != nullptr && list->problem.empty()) {
      users.emplace_back(op, list);
    }
  }
  for (const Op op : survey.ops()) {
    for (const Value value : defined_by(op)) {
      if (const List* list = survey.list_of(value); list != nullptr && list->problem.empty()) {
        retype(value, *list);
        if (is_identity(op)) {
          value.replace_uses(op.operand(value.index()));
        }
      }
    }
    if (is_identity(op) && op.result_count() == 1 && !op.result().is_used()) {
      op.erase();
    }
  }
  for (const auto& [op, list] : users) {
    try {
      Builder builder = builder_at(op);
      replace_op(op, dense_results(builder, op, *find_form(op), *list));
    } catch (const Error& error) {
      throw error.at(op.place());
    }
  }
}

}  // namespace detail::lists

GRAFT_ENTRY void densify_lists(Graph& graph, const Kernels& kernels,
                               const std::function<void(const std::string&)>& warn) {
  using namespace detail::lists;  // NOLINT(google-build-using-namespace)
  bool news = detail::has_op(graph, [](Op op) { return find_form(op) != nullptr; });
  // What one list is found to hold may tell the shapes of the next.
  while (news) {
    fold_constants(graph, kernels);
    Survey survey(graph);
    news = false;
    for (const Op op : survey.ops()) {
      const ListOp* form = find_form(op);
      const List* list = form == nullptr ? nullptr : survey.list_of(subject(op, *form));
      news = (list != nullptr && list->problem.empty() && share_knowledge(op, *form, *list)) || news;
    }
    if (!news) {
      for (const std::string& problem : survey.conclude()) {
        if (warn) {
          warn(problem);
        }
      }
      rewrite_lists(survey);
      fold_constants(graph, kernels);
    }
  }
}

namespace detail {

inline void densify_lists_pass(Graph& graph, const PassContext& context) {
  lists::scatter_splices(graph);
  densify_lists(graph, context.kernels, context.options.warn);
}

}  // namespace detail

#endif

}  // namespace graft
