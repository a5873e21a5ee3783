// Everything needed to declare ops, write rules and apply them. It includes no Eigen.
#pragma once

#include "graft/ir/verifier.hpp"
#include "graft/pattern/combinators.hpp"
#include "graft/pattern/declare.hpp"
#include "graft/pattern/phrase.hpp"
#include "graft/pattern/print.hpp"
#include "graft/pattern/rule_set.hpp"
#include "graft/pattern/rule_table.hpp"
#include "graft/pattern/vocabulary.hpp"
#include "graft/rewrite/driver.hpp"
#include "graft/rewrite/legalize.hpp"
#include "graft/rewrite/why_not.hpp"
