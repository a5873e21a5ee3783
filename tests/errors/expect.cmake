# Runs COMPILE, which must give one short error. EXPECTED is its kind, then the names that its line must hold.
set(ENV{LC_ALL} C)
execute_process(COMMAND ${COMPILE} RESULT_VARIABLE status ERROR_VARIABLE output)
message("${output}")
if(status EQUAL 0)
  message(FATAL_ERROR "it compiled")
endif()

# CMake's lists give a meaning to these.
string(REGEX REPLACE "[][;]" " " output "${output}")

string(REGEX MATCHALL ": (fatal )?error: [^\n]*" errors "${output}")
list(LENGTH errors count)
if(NOT count EQUAL 1)
  message(FATAL_ERROR "expected 1 error, but found ${count}")
endif()

separate_arguments(EXPECTED)
list(POP_FRONT EXPECTED kind)
list(TRANSFORM EXPECTED REPLACE "(.+)" "\"\\1\"")
list(JOIN EXPECTED ".*" names)
# For a mistake in a value, which no type shows, clang has the name in its first note.
if(NOT errors MATCHES "error::${kind}<.*${names}" AND NOT output MATCHES "note: non-constexpr constructor '${kind}'")
  message(FATAL_ERROR "the error's line does not match ${kind}<${names}>")
endif()

if(NOT output MATCHES "mistakes\\.cpp:[0-9]+:[0-9]+[:)]")
  message(FATAL_ERROR "the message does not point at the rule")
endif()

# Leaves out the chain of includes and the source that the compiler quotes.
string(REGEX REPLACE "\n(In file included| +from | *[0-9]* \\|)[^\n]*" "" messages "\n${output}")
string(REGEX MATCHALL "\n[^\n]" lines "${messages}")
list(LENGTH lines count)
string(LENGTH "${output}" size)
if(count GREATER 10 OR size GREATER 5000)
  message(FATAL_ERROR "${count} lines and ${size} bytes are too many")
endif()
