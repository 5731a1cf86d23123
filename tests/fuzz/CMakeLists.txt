# add_fuzzer(NAME LIBRARIES...) builds NAME_fuzzer.cpp. It is a program only in the sanitized tree
# that tests/fuzz/run configures; elsewhere it is just compiled, so that it cannot rot.
function(add_fuzzer name)
  if(CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
    add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name}_fuzzer OBJECT ${name}_fuzzer.cpp)
  endif()
  target_link_libraries(${name}_fuzzer PRIVATE dwarfcov_options ${ARGN})
endfunction()

add_fuzzer(reader dwarfcov_metrics)
add_fuzzer(submission dwarfcov_client)
add_fuzzer(lint dwarfcov_metrics)
add_fuzzer(expression dwarfcov_verify LLVMDebugInfoDWARF)
