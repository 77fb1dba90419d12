# The shared library exports only what the public headers declare between their visibility pragmas.
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

add_library(texelrt SHARED)
add_library(texelrt::texelrt ALIAS texelrt)
target_include_directories(texelrt PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(texelrt PUBLIC cxx_std_20)
set_target_properties(texelrt PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT SKBUILD) # A wheel cannot hold the links of a versioned library.
  set_target_properties(texelrt PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()
if(NOT APPLE)
  target_link_options(texelrt PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map
                                      LINKER:-Bsymbolic-functions)
endif()

# Found here, not at the top level: nanobind would take this target in place of its own, newer copy.
find_package(tsl-robin-map REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(texelrt_internal INTERFACE)
target_include_directories(texelrt_internal INTERFACE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_include_directories(texelrt_internal SYSTEM INTERFACE ${FP16_INCLUDE_DIR})
target_link_libraries(texelrt_internal INTERFACE fmt::fmt tsl::robin_map Threads::Threads)

# The library's object files. The command line and the unit tests link these, since they also call internal functions.
add_library(texelrt_objects INTERFACE)
target_link_libraries(texelrt_objects INTERFACE texelrt_internal ${CMAKE_DL_LIBS})
target_link_libraries(texelrt PRIVATE $<BUILD_INTERFACE:texelrt_objects>)

function(texelrt_link_objects target)
  target_sources(texelrt_objects INTERFACE $<TARGET_OBJECTS:${target}>)
  target_link_libraries(texelrt_objects INTERFACE ${target})
endfunction()

# Compiles src/<directory> as an object library, so that its dependencies, the further arguments, stay its own.
function(texelrt_add_objects directory)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${directory}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/src/${directory}/(gl|webgpu|gtest)/[^/]*$") # These have targets of their own.
  cmake_path(GET directory FILENAME name)
  add_library(texelrt_${name}_objects OBJECT ${sources})
  target_link_libraries(texelrt_${name}_objects PRIVATE texelrt_internal ${ARGN})
  texelrt_link_objects(texelrt_${name}_objects)
endfunction()

include(${PROJECT_SOURCE_DIR}/third_party/eigen.cmake)
include(${PROJECT_SOURCE_DIR}/third_party/file_formats.cmake)
include(${PROJECT_SOURCE_DIR}/third_party/gl.cmake)
include(${PROJECT_SOURCE_DIR}/third_party/onnx.cmake)
include(${PROJECT_SOURCE_DIR}/third_party/wgpu.cmake)

foreach(directory base ops target texture shader glsl wgsl compiler backends runtime session export compare c_api)
  texelrt_add_objects(${directory})
endforeach()
texelrt_add_objects(model onnx_proto)
texelrt_add_objects(manifest nlohmann_json::nlohmann_json)
texelrt_add_objects(io PkgConfig::file_formats)
texelrt_add_objects(ir Eigen3::Eigen)
# Eigen is a hundred times slower without inlining, which would make debug builds useless on real models.
set_source_files_properties(ir/host/matrix_product.cpp PROPERTIES COMPILE_OPTIONS -O2)

texelrt_add_objects(backends/gl texelrt_gl_headers)
texelrt_add_objects(testing texelrt_gl_headers)
texelrt_link_objects(texelrt_glad)

if(TARGET wgpu::headers)
  texelrt_add_objects(backends/webgpu wgpu::headers)
else()
  target_sources(texelrt_backends_objects PRIVATE backends/webgpu/unavailable.cpp)
endif()

set_source_files_properties(session/tuning/record_store.cpp c_api/errors.cpp
                            PROPERTIES COMPILE_DEFINITIONS TEXELRT_VERSION="${PROJECT_VERSION}")
