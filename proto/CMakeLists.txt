# Messages and gRPC stubs are separate targets, so that the reader and the reports link no gRPC.

# generate_protos(SOURCES_VARIABLE SUFFIX FILES name... OPTIONS protoc-option...)
function(generate_protos sources suffix)
  cmake_parse_arguments(arg "" "" "FILES;OPTIONS" ${ARGN})
  foreach(name ${arg_FILES})
    set(stem ${CMAKE_CURRENT_BINARY_DIR}/dwarfcov/v1/${name})
    set(proto ${CMAKE_CURRENT_SOURCE_DIR}/dwarfcov/v1/${name}.proto)
    add_custom_command(
      OUTPUT ${stem}.${suffix}.cc ${stem}.${suffix}.h
      COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} ${arg_OPTIONS} ${proto}
      DEPENDS ${proto})
    list(APPEND generated ${stem}.${suffix}.cc)
  endforeach()
  set(${sources} ${generated} PARENT_SCOPE)
endfunction()

generate_protos(message_sources pb
  FILES
    report
    comparison
    verify
  OPTIONS --cpp_out=${CMAKE_CURRENT_BINARY_DIR})
add_library(dwarfcov_messages STATIC ${message_sources})
target_include_directories(dwarfcov_messages SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(dwarfcov_messages PUBLIC protobuf::libprotobuf)
