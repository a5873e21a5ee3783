// The shipped rules, and what is built on them: the targets, the quantiser and the parser of rules.
#define GRAFT_COMPILE_QUANTIZE
#define GRAFT_COMPILE_RULE_FILES
#define GRAFT_COMPILE_RULES

#include "graft/rules.hpp"

#include "graft/quantize/pipeline.hpp"
#include "graft/rule_files.hpp"
#include "graft/rules/gradients.hpp"
#include "graft/rules/tfl_optimizations.hpp"
#include "graft/targets.hpp"
