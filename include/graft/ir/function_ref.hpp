// Hands a lambda to code that is compiled once.
#pragma once

#include <concepts>

namespace graft::detail {

/// Refers to a callable. It owns nothing, so use it for parameters only.
template <class Result, class... Arguments>
class CallableRef {
 public:
  template <std::invocable<Arguments...> Function>
  CallableRef(const Function& function)
      : function_(&function), call_([](const void* erased, Arguments... arguments) {
          return static_cast<Result>((*static_cast<const Function*>(erased))(arguments...));
        }) {}

  Result operator()(Arguments... arguments) const { return call_(function_, arguments...); }

 private:
  const void* function_;
  Result (*call_)(const void*, Arguments...);
};

/// One that returns nothing.
template <class... Arguments>
using FunctionRef = CallableRef<void, Arguments...>;

}  // namespace graft::detail
