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
    admin
    amdgpu
    audit
    explain
    frames
    report
    comparison
    verify
    job
    run
    service
    submission
    worker
  OPTIONS --cpp_out=${CMAKE_CURRENT_BINARY_DIR})
add_library(dwarfcov_messages STATIC ${message_sources})
target_include_directories(dwarfcov_messages SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(dwarfcov_messages PUBLIC protobuf::libprotobuf)

generate_protos(stub_sources grpc.pb
  FILES admin service worker
  OPTIONS --grpc_out=${CMAKE_CURRENT_BINARY_DIR}
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
add_library(dwarfcov_stubs STATIC ${stub_sources})
target_link_libraries(dwarfcov_stubs PUBLIC dwarfcov_messages gRPC::grpc++)

# The API for Python, in build/python, which examples/submit.py and the tests import.
file(GLOB all_protos CONFIGURE_DEPENDS dwarfcov/v1/*.proto)
set(python_dir ${PROJECT_BINARY_DIR}/python)
file(MAKE_DIRECTORY ${python_dir})
add_custom_command(
  OUTPUT ${python_dir}/dwarfcov/v1/service_pb2_grpc.py
  COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --python_out=${python_dir}
          --grpc_out=${python_dir} --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_python_plugin>
          ${all_protos}
  DEPENDS ${all_protos})
add_custom_target(dwarfcov-python ALL DEPENDS ${python_dir}/dwarfcov/v1/service_pb2_grpc.py)
