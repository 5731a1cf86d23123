# Bundles the TypeScript with Debian's Chart.js, and embeds the result. .ci/lint checks the types.
find_program(ESBUILD esbuild REQUIRED)
find_file(CHART_JS chart.mjs PATHS /usr/share/nodejs/chart.js/dist REQUIRED)

# The sources import these files as generated/NAME. tsconfig.json finds them in build/.
set(generated_dir ${CMAKE_CURRENT_BINARY_DIR}/generated)
set(generated ${generated_dir}/messages.ts ${generated_dir}/variants.ts)
file(MAKE_DIRECTORY ${generated_dir})
add_executable(generate-typescript generate_typescript.cpp)
set_target_properties(generate-typescript PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(generate-typescript PRIVATE dwarfcov_messages dwarfcov_support)
target_precompile_headers(generate-typescript REUSE_FROM dwarfcov_messages)
add_custom_command(
  OUTPUT ${generated}
  COMMAND generate-typescript
  WORKING_DIRECTORY ${generated_dir}
  DEPENDS generate-typescript)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.ts styles/*.css)
set(bundle ${CMAKE_CURRENT_BINARY_DIR}/dashboard.js ${CMAKE_CURRENT_BINARY_DIR}/dashboard.css)
add_custom_command(
  OUTPUT ${bundle}
  COMMAND ${ESBUILD} src/main.ts styles/main.css --entry-names=dashboard --bundle --minify
          --target=es2020 --alias:chart.js=${CHART_JS} --alias:generated=${generated_dir}
          --log-level=warning --outdir=${CMAKE_CURRENT_BINARY_DIR}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS ${sources} ${generated} ${CHART_JS})

add_library(dwarfcov_dashboard STATIC files.cpp ${bundle})
set_source_files_properties(files.cpp PROPERTIES OBJECT_DEPENDS
  "${bundle};${CMAKE_CURRENT_SOURCE_DIR}/index.html;${CMAKE_CURRENT_SOURCE_DIR}/icon.svg")
target_include_directories(dwarfcov_dashboard
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(dwarfcov_dashboard PUBLIC dwarfcov_options)
