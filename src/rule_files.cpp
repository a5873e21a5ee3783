// The parser of rules, and the words of the shipped ones.
#define GRAFT_COMPILE_RULE_FILES

#include "graft/rule_files.hpp"
