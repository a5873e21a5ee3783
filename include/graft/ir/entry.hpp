// Marks the functions that the CMake target `graft::compiled` builds once. That target defines
// GRAFT_COMPILED.
//
// A header always declares such a function. It defines it, and includes what only the definition needs, under
//
//   #if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_PART)
//
// where src/part.cpp alone defines GRAFT_COMPILE_PART. No public name may depend on that condition.
#pragma once

#ifdef GRAFT_COMPILED
#define GRAFT_ENTRY
#else
#define GRAFT_ENTRY inline
#endif
