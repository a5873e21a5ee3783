// Moved. This path stays for the programs that include it.
#pragma once

#include "graft/rules_tf.hpp"
