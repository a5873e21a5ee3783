// Finds the values that are states of one TensorList or TensorArray, and what their ops say of its size.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graft/dialect/tf/lists.hpp"
#include "graft/ir/partition.hpp"
#include "graft/passes/prune.hpp"

namespace graft::detail::lists {

/// An op's results, and the arguments of its regions.
inline Values defined_by(Op op) {
  Values values = op.results();
  for (const Region region : op.regions()) {
    const Values arguments = region.arguments();
    values.insert(values.end(), arguments.begin(), arguments.end());
  }
  return values;
}

/// Joins the results of a copy, a branch or a loop with the values that they may be.
inline void join_copies(Partition& values, Op op) {
  const auto join = [&](const Values& others) {
    for (std::size_t i = 0; i < op.result_count() && i < others.size(); ++i) {
      values.join(op.result(i).id(), others[i].id());
    }
  };
  if (is_identity(op)) {
    join(op.operands());
  } else if (is_control_flow(op)) {
    join(op.region(1).results());
    join(is_loop(op) ? op.operands() : op.region(0).results());
    join(op.region(0).arguments());
    join(op.region(1).arguments());
  }
}

inline Type with_rows(const Type& element, std::int64_t count) {
  Shape shape = element.shape();
  shape.insert(shape.begin(), count);
  return element.with(std::move(shape));
}

struct List {
  Op source;
  bool is_array = false;
  std::int64_t length = dynamic;
  /// Nothing while no op reads or writes an element.
  std::optional<Type> element{};
  /// Why it must stay a list, if it must. A later survey may know better.
  std::string problem{};

  [[nodiscard]] Type dense() const { return with_rows(element.value_or(Type(DType::f32, {})), length); }

  void refuse(Op op, const std::string& cause) {
    problem = problem.empty() ? str(op.place(), ": ", cause) : problem;
  }
};

/// The number of elements that an op moves, or `dynamic`.
inline std::int64_t row_count(Op op, const ListOp& form, const List& list) {
  return form.index == none ? list.length : op.operand(form.index).type().size();
}

class Survey {
 public:
  explicit Survey(const Graph& graph) : states_(graph.value_id_bound()), bound_(graph.value_id_bound()) {
    walk(graph, [this](Op op) {
      ops_.push_back(op);
      join_states(op);
    });
    for (const auto step : {&Survey::note_source, &Survey::note_op, &Survey::note_element_shape}) {
      for (const Op op : ops_) {
        (this->*step)(op);
      }
    }
    for (const Region function : graph.functions()) {
      for (const Values& values : {function.arguments(), function.results()}) {
        for (const Value value : values) {
          if (List* list = list_of(value)) {
            list->refuse(list->source, "the list is an input or an output");
          }
        }
      }
    }
  }

  [[nodiscard]] const std::vector<Op>& ops() const { return ops_; }

  /// Null if the value is no state of a list that starts in the graph.
  List* list_of(Value value) {
    const auto found = value.id() < bound_ ? lists_.find(states_.find(value.id())) : lists_.end();
    return found == lists_.end() ? nullptr : &found->second;
  }

  /// The reasons for which lists must stay, given that no more can be learnt of them.
  std::vector<std::string> conclude() {
    for (const Op op : ops_) {
      const ListOp* form = find_form(op);
      List* list = form == nullptr ? nullptr : list_of(subject(op, *form));
      if (list != nullptr && form->item != none && !op.operand(form->item).type().is_static()) {
        list->refuse(op, str("it writes ", op.operand(form->item).type(), ", which is not static"));
      }
    }
    std::vector<std::string> problems;
    for (auto& [leader, list] : lists_) {
      if (list.element && !list.element->is_static()) {
        list.refuse(list.source, str("the list holds ", *list.element, ", which is not static"));
      }
      if (!list.problem.empty()) {
        problems.push_back(list.problem);
      }
    }
    return problems;
  }

 private:
  static std::int64_t length_of_source(Op op, const ListOp& form) {
    if (form.action == Action::wrap) {
      const Type& rows = op.operand(form.item).type();
      return rows.is_ranked() && rows.rank() > 0 ? rows.dim(0) : dynamic;
    }
    const Tensor* length = op.operand(form.length).constant();
    return length != nullptr && length->size() == 1 ? std::max(length->at<std::int64_t>(0), dynamic)
                                                    : dynamic;
  }

  void join_states(Op op) {
    join_copies(states_, op);
    if (const ListOp* form = find_form(op)) {
      const Id list = subject(op, *form).id();
      if (gives_list(*form)) {
        states_.join(op.results().back().id(), list);
      }
      if (form->handle != none) {
        states_.join(op.operand(form->handle).id(), list);
      }
    }
  }

  void note_source(Op op) {
    const ListOp* form = find_form(op);
    if (form == nullptr || form->list != none) {
      return;
    }
    List& list = lists_.try_emplace(states_.find(op.result().id()), List{op, form->action == Action::open})
                     .first->second;
    const std::int64_t length = length_of_source(op, *form);
    if (length == dynamic) {
      list.refuse(op, "the length of the list is not static");
    } else if (list.length != dynamic && length != list.length) {
      list.refuse(op, str("the list may have ", list.length, " or ", length, " elements"));
    }
    list.length = std::max(list.length, length);
  }

  /// Refuses the lists that the op makes or uses in a way that is not known here.
  void note_strangers(Op op, const ListOp* form) {
    const auto refuse = [&](Value value) {
      if (List* list = list_of(value)) {
        list->refuse(op, "this op is not supported on a list");
      }
    };
    for (std::size_t i = 0; i < op.operand_count(); ++i) {
      if (form == nullptr || (i != form->list && i != form->handle)) {
        refuse(op.operand(i));
      }
    }
    if (form == nullptr || !gives_list(*form)) {
      for (const Value value : defined_by(op)) {
        refuse(value);
      }
    }
    for (const Region region : op.regions()) {
      for (const Value value : region.results()) {
        refuse(value);
      }
    }
  }

  void note_op(Op op) {
    if (is_identity(op) || is_control_flow(op)) {
      return;
    }
    const ListOp* form = find_form(op);
    note_strangers(op, form);
    List* list = form == nullptr ? nullptr : list_of(subject(op, *form));
    if (list == nullptr) {
      return;
    }
    if (may_grow(op)) {
      list->refuse(op, "the list may grow");
    } else if (form->action == Action::write && form->rows && !list->is_array &&
               op.operand(form->index).constant() == nullptr) {
      list->refuse(op, "its indices are not constant, so the list may grow");
    } else if (list->is_array && form->action == Action::write && !op.result().is_used()) {
      list->refuse(op, "its flow is not used, so it is not known which reads follow it");
    }
    if (form->item != none || form->action == Action::read) {
      const Type& stated = (form->item != none ? op.operand(form->item) : op.result()).type();
      const Type moved = form->joins ? stated.without_shape() : stated;
      const bool stacked = form->rows && moved.is_ranked() && moved.rank() > 0;
      note_element(op, *list,
                   stacked ? moved.with(Shape(moved.shape().begin() + 1, moved.shape().end())) : moved);
    }
  }

  /// A scalar in place of the sizes means that the rank is not known.
  void note_element_shape(Op op) {
    const ListOp* form = find_form(op);
    if (form == nullptr || form->element_shape == none) {
      return;
    }
    List* list = list_of(subject(op, *form));
    const Tensor* sizes = op.operand(form->element_shape).constant();
    if (list != nullptr && list->element && sizes != nullptr && sizes->rank() == 1 &&
        sizes->size() <= limits::rank) {
      note_element(op, *list, list->element->with(sizes->ints()));
    }
  }

  static void note_element(Op op, List& list, const Type& type) {
    const Type so_far = list.element.value_or(type);
    const std::optional<Type> merged = merge(so_far, type);
    if (type.dtype() == DType::opaque) {
      list.refuse(op, str("a list of ", type.element(), " is not supported"));
    } else if (!merged) {
      list.refuse(op, str("the list holds both ", so_far, " and ", type));
    } else {
      list.element = merged;
    }
  }

  Partition states_;
  std::size_t bound_;
  std::vector<Op> ops_;
  std::map<Id, List> lists_;
};

}  // namespace graft::detail::lists
