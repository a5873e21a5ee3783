// Finds the variable or the stack behind each handle, what it starts as, and whether it can be replaced.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "graft/dialect/tf/variables.hpp"
#include "graft/dialect/tosa/control.hpp"
#include "graft/passes/lists/survey.hpp"

namespace graft::detail::resources {

/// A variable or a stack.
struct Resource {
  Op source;  ///< Where it is first declared.
  std::string name;
  std::size_t index = 0;
  bool is_stack = false;
  std::optional<Tensor> initial{};
  std::optional<Type> type{};  ///< As far as its ops tell, and without quantisation.
  bool is_used = false;
  bool is_written = false;
  std::int64_t pushes = 0;  ///< The most that can happen, or `dynamic`.
  /// Why its ops must stay as they are, if they must.
  std::string problem{};

  void refuse(Op op, const std::string& cause) {
    problem = problem.empty() ? str(op.place(), ": ", cause) : problem;
  }
};

/// The most elements that a stack can hold, or `dynamic`. A negative `max_size` sets no bound.
inline std::int64_t capacity_of(const Resource& stack) {
  if (stack.pushes != dynamic) {
    return std::max<std::int64_t>(stack.pushes, 1);
  }
  const Tensor* bound = stack.source.operand(0).constant();
  return bound != nullptr && bound->size() == 1 ? std::max(bound->at<std::int64_t>(0), dynamic) : dynamic;
}

/// Whether it is a branch or a loop that can be given further values to carry.
inline bool carries_values(Op op) {
  return is_control_flow(op) || op.is(tosa::cond_if) || op.is(tosa::while_loop);
}

inline bool repeats(Op op) { return is_loop(op) || op.is(tosa::while_loop); }

class Survey {
 public:
  explicit Survey(const Graph& graph) : copies_(graph.value_id_bound()), bound_(graph.value_id_bound()) {
    walk(graph, [this](Op op) {
      ops_.push_back(op);
      lists::join_copies(copies_, op);
    });
    for (const Region function : graph.functions()) {
      note_arguments(function);
    }
    for (const auto step : {&Survey::note_source, &Survey::note_op}) {
      for (const Op op : ops_) {
        (this->*step)(op);
      }
    }
    for (const Region function : graph.functions()) {
      refuse_all(function.results(), function.yield(), "its handle is an output");
    }
    for (Resource& resource : resources_) {
      conclude(resource);
    }
  }

  [[nodiscard]] const std::vector<Op>& ops() const { return ops_; }
  [[nodiscard]] std::deque<Resource>& resources() { return resources_; }

  /// Null if the value is no handle of a resource that the graph declares.
  Resource* behind(Value handle) {
    const auto found = handle.id() < bound_ ? by_handle_.find(copies_.find(handle.id())) : by_handle_.end();
    return found == by_handle_.end() ? nullptr : found->second;
  }

  /// What an op declares or accesses. Null if that is not known, or if its ops must stay.
  [[nodiscard]] const Resource* subject(Op op) const {
    const auto found = by_op_.find(op.id());
    return found == by_op_.end() || !found->second->problem.empty() ? nullptr : found->second;
  }

 private:
  Resource& declare(const std::string& key, Op source, std::string_view name) {
    Resource*& known = by_key_[key];
    if (known == nullptr) {
      known = &resources_.emplace_back(Resource{source, std::string(name), resources_.size()});
    }
    return *known;
  }

  void bind(Value handle, Resource& resource) {
    if (Resource* other = by_handle_.emplace(copies_.find(handle.id()), &resource).first->second;
        other != &resource) {
      const std::string cause =
          str("one handle may stand for ", quote(other->name), " or for ", quote(resource.name));
      other->refuse(handle.op(), cause);
      resource.refuse(handle.op(), cause);
    }
  }

  void note_arguments(Region function) {
    const Values arguments = function.arguments();
    const std::vector<std::string> names = input_names(function);
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (is_handle(arguments[i].type())) {
        bind(arguments[i], declare(str("argument ", arguments[i].id()), arguments[i].op(), names[i]));
      }
    }
  }

  void note_source(Op op) {
    const Access* form = find_access(op);
    if (form == nullptr || !(form->gives_handle() || tosa::detail::is_access(op))) {
      return;
    }
    Resource& resource = declare(key_of(op), op, name_of(op));
    by_op_.emplace(op.id(), &resource);
    resource.is_stack = form->is_on_stack();
    if (!form->gives_handle()) {
      note_initial(op, resource, op.operand(0).constant());
      return;
    }
    bind(op.result(), resource);
    if (const Attribute* initial = find_attribute(op.attributes(), initial_attribute)) {
      note_initial(op, resource, initial->get_if<Tensor>());
    }
  }

  static void note_initial(Op op, Resource& resource, const Tensor* initial) {
    if (initial == nullptr) {
      resource.refuse(op, str("the initial value of ", quote(resource.name), " is not a constant"));
      return;
    }
    resource.initial = initial->with(Quantization());
    note_type(op, resource, initial->type());
  }

  static void note_type(Op op, Resource& resource, const Type& seen) {
    const Type type = seen.with(Quantization());
    const Type so_far = resource.type.value_or(type);
    if (const std::optional<Type> merged = merge(so_far, type);
        merged && (dtypes::all | DType::complex64).contains(type.dtype())) {
      resource.type = merged;
    } else {
      resource.refuse(op, so_far == type ? str("a variable of ", type.element(), " is not supported")
                                         : str(quote(resource.name), " holds both ", so_far, " and ", type));
    }
  }

  void refuse_all(const Values& handles, Op op, const std::string& cause) {
    for (const Value handle : handles) {
      if (Resource* resource = behind(handle)) {
        resource->refuse(op, cause);
      }
    }
  }

  void note_op(Op op) {
    if (lists::is_identity(op) || is_control_flow(op)) {
      return;
    }
    const Access* form = find_access(op);
    Values strangers = op.operands();
    if (form == nullptr || !form->gives_handle()) {
      const Values defined = lists::defined_by(op);
      strangers.insert(strangers.end(), defined.begin(), defined.end());
      strangers.erase(strangers.begin(), strangers.begin() + (form == nullptr ? 0 : 1));
    }
    for (const Region region : op.regions()) {
      const Values results = region.results();
      strangers.insert(strangers.end(), results.begin(), results.end());
    }
    refuse_all(strangers, op, "this op is not supported on a variable or a stack");
    if (form == nullptr || form->gives_handle()) {
      return;
    }
    if (Resource* resource = tosa::detail::is_access(op) ? by_op_.at(op.id()) : behind(op.operand(0))) {
      by_op_.emplace(op.id(), resource);
      note_access(op, *form, *resource);
    }
  }

  static void note_access(Op op, const Access& form, Resource& resource) {
    if (form.is_on_stack() != resource.is_stack) {
      resource.refuse(op, str(quote(resource.name), resource.is_stack ? " is a stack" : " is no stack"));
    } else if (const Op owner = op.parent().owner(); owner && owner.name() == call_once) {
      const bool is_plain = form.action == Action::write && form.compute == nullptr;
      if (resource.is_used || owner.parent().owner()) {
        resource.refuse(op, str(quote(resource.name), " may be used before this gives it its initial value"));
      }
      note_initial(op, resource, is_plain ? op.operand(1).constant() : nullptr);
      return;
    }
    resource.is_used = true;
    resource.is_written = resource.is_written || form.action == Action::write;
    if (form.action == Action::read && form.compute == nullptr) {
      note_type(op, resource, op.result().type());
    } else if (form.action == Action::write && form.operands == 2) {
      note_type(op, resource, op.operand(1).type());
    }
    if (form.action == Action::push && resource.pushes != dynamic) {
      ++resource.pushes;
    }
    note_nesting(op, form, resource);
  }

  /// Looks at the regions between an access and its function.
  static void note_nesting(Op op, const Access& form, Resource& resource) {
    const bool changes = form.action != Action::read && form.action != Action::close;
    bool is_local = false;  // Whether each run of this region has a stack of its own.
    for (Region region = op.parent(); region.owner(); region = region.owner().parent()) {
      const Op owner = region.owner();
      is_local = is_local || (resource.is_stack && region == resource.source.parent());
      if (!carries_values(owner)) {
        resource.refuse(op, str("variables are not supported inside ", quote(owner.name())));
      } else if (repeats(owner) && !is_local && changes && region == owner.region(0)) {
        resource.refuse(op, str("the condition of a loop changes ", quote(resource.name)));
      } else if (repeats(owner) && !is_local && form.action == Action::push) {
        resource.pushes = dynamic;
      }
    }
  }

  static void conclude(Resource& resource) {
    const Op source = resource.source;
    if (resource.is_stack) {
      if (capacity_of(resource) == dynamic) {
        resource.refuse(source, "a loop pushes onto the stack, and it has no constant 'max_size'");
      }
    } else if (!resource.initial && !resource.is_written &&
               (resource.is_used || source.is(builtin::argument))) {
      resource.refuse(source, str("the model gives variable ", quote(resource.name), " no value"));
    } else if (resource.is_used && !(resource.type && resource.type->is_static())) {
      resource.refuse(source, str("the shape of variable ", quote(resource.name), " is not known"));
    }
  }

  Partition copies_;
  std::size_t bound_;
  std::vector<Op> ops_;
  std::deque<Resource> resources_;
  std::unordered_map<std::string, Resource*> by_key_;
  std::unordered_map<Id, Resource*> by_handle_;
  std::unordered_map<Id, Resource*> by_op_;
};

}  // namespace graft::detail::resources
