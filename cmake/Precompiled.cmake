# Parsing other people's headers is half the cost of compiling and linting our files, so they are
# precompiled. None of ours is among them: editing one rebuilds only what includes it.

set(message_headers ${common_headers}
  <google/protobuf/extension_set.h> <google/protobuf/generated_message_reflection.h>
  <google/protobuf/message.h> <google/protobuf/repeated_field.h>)

target_precompile_headers(dwarfcov_metrics PRIVATE ${message_headers}
  <llvm/BinaryFormat/Dwarf.h> <llvm/Object/ELFObjectFile.h>)
target_precompile_headers(dwarfcov_messages PRIVATE ${message_headers})
target_precompile_headers(dwarfcov_stubs PRIVATE ${message_headers} <grpcpp/grpcpp.h>)
target_link_libraries(dwarfcov_messages PRIVATE llvm_headers)
target_link_libraries(dwarfcov_stubs PRIVATE llvm_headers)

foreach(target dwarfcov_support dwarfcov_toolchain dwarfcov_verify dwarfcov_report dwarfcov-lint
               dwarfcov-unit dwarfcov-flag-files)
  target_precompile_headers(${target} REUSE_FROM dwarfcov_messages)
endforeach()
foreach(target dwarfcov_server dwarfcov_client dwarfcov dwarfcov-verify)
  target_precompile_headers(${target} REUSE_FROM dwarfcov_stubs)
endforeach()
