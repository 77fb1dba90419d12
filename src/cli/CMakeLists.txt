include(${PROJECT_SOURCE_DIR}/third_party/cli.cmake)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(texelrt_cli ${sources})
set_target_properties(texelrt_cli PROPERTIES OUTPUT_NAME texelrt)
target_compile_definitions(texelrt_cli PRIVATE TEXELRT_VERSION="${PROJECT_VERSION}")
target_link_libraries(texelrt_cli PRIVATE texelrt_objects CLI11::CLI11 nlohmann_json::nlohmann_json)
target_link_libraries(texelrt_cli PRIVATE texelrt_gl_headers)
# These instantiate CLI11 and nlohmann-json, which are slow to optimise and are not on a hot path.
set_source_files_properties(main.cpp json.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_UNITY_BUILD_INCLUSION ON)
