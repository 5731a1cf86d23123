set(built_apart "dashboard|http")
add_folder_library(server dwarfcov_report dwarfcov_schema dwarfcov_stubs
  gRPC::grpc++_reflection nats OpenSSL::SSL prometheus-cpp-core SQLiteCpp SQLite::SQLite3)
# It starts once for each unit, and binding symbols would be half of its time on a small one.
find_library(PROTOBUF_ARCHIVE libprotobuf.a REQUIRED)
add_helper_program(unit compile/unit_main.cpp
  ${PROTOBUF_ARCHIVE} dwarfcov_metrics -static-libstdc++ -static-libgcc -no-pie)
add_subdirectory(dashboard)

# cpp-httplib asks for -pthread, with which the precompiled headers do not load.
add_library(dwarfcov_http STATIC http/parameters.cpp http/routes.cpp http/web_server.cpp)
target_link_libraries(dwarfcov_http PRIVATE dwarfcov_dashboard dwarfcov_server PkgConfig::httplib)
