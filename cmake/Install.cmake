# `cmake --install build`, and the Debian package: `cpack --config build/CPackConfig.cmake`.

set(generated ${PROJECT_BINARY_DIR}/share)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/dwarfcov.1.gz ${generated}/dwarfcov ${generated}/dwarfcov.fish
         ${generated}/_dwarfcov
  COMMAND dwarfcov manual > dwarfcov.1
  COMMAND gzip -9 --no-name --force dwarfcov.1
  COMMAND dwarfcov completion bash > dwarfcov
  COMMAND dwarfcov completion fish > dwarfcov.fish
  COMMAND dwarfcov completion zsh > _dwarfcov
  WORKING_DIRECTORY ${generated}
  DEPENDS dwarfcov)
add_custom_target(dwarfcov-manual ALL DEPENDS ${generated}/dwarfcov.1.gz)

# bin/dwarfcov looks in ../lib/dwarfcov, so these two are not GNUInstallDirs'.
install(TARGETS dwarfcov DESTINATION bin)
install(TARGETS dwarfcov-passes dwarfcov-unit dwarfcov-lint dwarfcov-trace dwarfcov-verify
        DESTINATION lib/dwarfcov)
install(DIRECTORY ${DWARFCOV_PRIVATE_DIR}/flags DESTINATION lib/dwarfcov)
install(DIRECTORY proto/dwarfcov DESTINATION include)
install(FILES ${generated}/dwarfcov.1.gz DESTINATION share/man/man1)
install(FILES ${generated}/dwarfcov DESTINATION share/bash-completion/completions)
install(FILES ${generated}/dwarfcov.fish DESTINATION share/fish/vendor_completions.d)
install(FILES ${generated}/_dwarfcov DESTINATION share/zsh/vendor-completions)
install(FILES README.md CHANGELOG.md deploy/debian/copyright DESTINATION share/doc/dwarfcov)
install(DIRECTORY deploy docs examples DESTINATION share/doc/dwarfcov
        USE_SOURCE_PERMISSIONS PATTERN debian EXCLUDE PATTERN .env EXCLUDE)
install(DIRECTORY proto/dwarfcov DESTINATION share/doc/dwarfcov/proto)
install(DIRECTORY deploy/systemd/ DESTINATION lib/systemd/system FILES_MATCHING PATTERN dwarfcov*)
install(FILES deploy/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME dwarfcov.conf)

# Debian's format demands an address. Whoever publishes the package gives their own.
set(DWARFCOV_MAINTAINER "The dwarfcov developers <developers@dwarfcov.invalid>"
    CACHE STRING "The package's maintainer, as NAME <ADDRESS>")
set(CPACK_PACKAGE_CONTACT "${DWARFCOV_MAINTAINER}")
string(TIMESTAMP package_date "%a, %d %b %Y %H:%M:%S +0000" UTC)
configure_file(deploy/debian/changelog.in ${generated}/changelog @ONLY)
execute_process(COMMAND gzip -9 --no-name --force ${generated}/changelog COMMAND_ERROR_IS_FATAL ANY)
install(FILES ${generated}/changelog.gz DESTINATION share/doc/dwarfcov)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "measures how much of an optimized program a debugger can show")
set(CPACK_PACKAGE_DESCRIPTION "dwarfcov reads DWARF location lists, keeps each variable's availability for
every commit, and reports the commit that loses one. It has a server, workers,
a dashboard, and a clang plugin that improves debug info.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "bubblewrap, clang-22, git")
# For verify, and for `flags --lto`.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "lld-22")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "clang-format-22, cvise, gdb, libclang-rt-22-dev, nats-server, qemu-user")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/deploy/debian/postinst)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
