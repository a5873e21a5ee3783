// Hands a lambda to a loop that is compiled once.
#pragma once

#include <concepts>

namespace graft::detail {

/// Refers to a function that returns nothing. It owns nothing, so use it for parameters only.
template <class... Arguments>
class FunctionRef {
 public:
  template <std::invocable<Arguments...> Function>
  FunctionRef(const Function& function)
      : function_(&function), call_([](const void* erased, Arguments... arguments) {
          (*static_cast<const Function*>(erased))(arguments...);
        }) {}

  void operator()(Arguments... arguments) const { call_(function_, arguments...); }

 private:
  const void* function_;
  void (*call_)(const void*, Arguments...);
};

}  // namespace graft::detail
