# Bundles the TypeScript with Debian's Chart.js, and embeds the result. .ci/lint checks the types.
find_program(ESBUILD esbuild REQUIRED)
find_file(CHART_JS chart.mjs PATHS /usr/share/nodejs/chart.js/dist REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.ts styles/*.css)
set(bundle ${CMAKE_CURRENT_BINARY_DIR}/dashboard.js ${CMAKE_CURRENT_BINARY_DIR}/dashboard.css)
add_custom_command(
  OUTPUT ${bundle}
  COMMAND ${ESBUILD} src/main.ts styles/main.css --entry-names=dashboard --bundle --minify
          --target=es2020 --alias:chart.js=${CHART_JS} --log-level=warning
          --outdir=${CMAKE_CURRENT_BINARY_DIR}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS ${sources} ${CHART_JS})

add_library(dwarfcov_dashboard STATIC files.cpp ${bundle})
set_source_files_properties(files.cpp PROPERTIES OBJECT_DEPENDS
  "${bundle};${CMAKE_CURRENT_SOURCE_DIR}/index.html;${CMAKE_CURRENT_SOURCE_DIR}/icon.svg")
target_include_directories(dwarfcov_dashboard
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(dwarfcov_dashboard PUBLIC dwarfcov_options)
