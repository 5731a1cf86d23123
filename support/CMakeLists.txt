add_folder_library(support LLVMSupport OpenSSL::Crypto PkgConfig::zstd Threads::Threads)
configure_file(version.h.in version.h @ONLY)
target_include_directories(dwarfcov_support PUBLIC ${PROJECT_BINARY_DIR})
