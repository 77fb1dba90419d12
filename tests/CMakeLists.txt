find_package(GTest REQUIRED)

# One test program for each directory here.
file(GLOB directories CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM directories REPLACE "/.*" "")
list(REMOVE_DUPLICATES directories)
add_custom_target(unit_tests)
foreach(directory IN LISTS directories)
  file(GLOB sources CONFIGURE_DEPENDS ${directory}/*.cpp)
  add_executable(${directory}_tests ${sources})
  target_include_directories(${directory}_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${directory}_tests PRIVATE texelrt_objects GTest::gmock_main)
  target_compile_options(${directory}_tests PRIVATE -O0)
  add_test(NAME ${directory} COMMAND ${directory}_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${directory} PROPERTIES LABELS unit)
  set_target_properties(${directory}_tests PROPERTIES BUILD_RPATH "$ORIGIN/texelrt-wgpu")
  add_dependencies(unit_tests ${directory}_tests)
endforeach()
# Linking texelrt::testing itself would bring in a second, shared copy of the library.
target_sources(compare_tests PRIVATE $<TARGET_OBJECTS:texelrt_testing>)
target_sources(gl_tests PRIVATE $<TARGET_OBJECTS:texelrt_testing>)
target_link_libraries(gl_tests PRIVATE texelrt_gl_headers)
target_link_libraries(c_api_tests PRIVATE texelrt_gl_headers)


add_executable(decode ${PROJECT_SOURCE_DIR}/bench/decode.cpp)
target_link_libraries(decode PRIVATE texelrt)

if(TARGET wgpu::headers)
  target_link_libraries(webgpu_tests PRIVATE wgpu::headers)
endif()

# The command line, the Python package, the installed prefix and the docs' code, each through its public interface.
if(TEXELRT_BUILD_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  file(GLOB suites CONFIGURE_DEPENDS python/test_*.py)
  foreach(suite IN LISTS suites)
    cmake_path(GET suite STEM name)
    string(REPLACE test_ python_ name ${name})
    add_test(NAME ${name} COMMAND Python::Interpreter -m pytest -q ${suite} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT TEXELRT_BUILD_DIR=${PROJECT_BINARY_DIR})
  endforeach()
  foreach(backend cpu gl webgpu)
    add_test(NAME conformance_${backend} COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/conformance/run.py
                                                 $<TARGET_FILE:texelrt_cli> node cases variants --backend ${backend})
  endforeach()
  # The shaders that a GPU gets. Mesa supports a texture atlas only in desktop OpenGL.
  add_test(NAME conformance_gl_as_gpu COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/conformance/run.py
                                              $<TARGET_FILE:texelrt_cli> cases variants --api desktop --like desktop)
  foreach(profile pi4 mali-g52)
    add_test(NAME conformance_gl_like_${profile} COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/conformance/run.py
                                                         $<TARGET_FILE:texelrt_cli> cases variants --like ${profile})
  endforeach()
endif()
