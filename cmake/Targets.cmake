# What every precompiled header has; see Precompiled.cmake.
set(common_headers
  <algorithm> <chrono> <filesystem> <functional> <map> <memory> <mutex> <optional> <set> <string>
  <thread> <unordered_map> <variant> <vector>
  <llvm/ADT/DenseMap.h> <llvm/ADT/STLExtras.h> <llvm/ADT/StringExtras.h> <llvm/Support/Error.h>)

# add_folder_library(NAME LIBRARY...) builds dwarfcov_NAME from every source below the current folder,
# so a new file needs no entry. A program takes only the objects and shared libraries that it uses.
# Files that end in main.cpp are left out, and so is what matches the variable `built_apart`.
function(add_folder_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(FILTER sources EXCLUDE REGEX "main\\.cpp$|^(${built_apart})/")
  add_library(dwarfcov_${name} STATIC ${sources})
  target_link_libraries(dwarfcov_${name} PUBLIC dwarfcov_options ${ARGN})
endfunction()

# add_helper_program(NAME SOURCE LIBRARY...) builds lib/dwarfcov/dwarfcov-NAME.
function(add_helper_program name source)
  add_executable(dwarfcov-${name} ${source})
  set_target_properties(dwarfcov-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${DWARFCOV_PRIVATE_DIR})
  target_link_libraries(dwarfcov-${name} PRIVATE ${ARGN})
endfunction()
