include(${PROJECT_SOURCE_DIR}/third_party/nanobind.cmake)

nanobind_add_module(texelrt_python NB_SUPPRESS_WARNINGS module.cpp)
target_link_libraries(texelrt_python PRIVATE texelrt)
target_compile_definitions(texelrt_python PRIVATE TEXELRT_VERSION="${PROJECT_VERSION}")

# The package can be imported from the build tree, with PYTHONPATH=build/python.
set(package ${CMAKE_CURRENT_BINARY_DIR}/texelrt)
set_target_properties(texelrt_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package}
                                                INSTALL_RPATH "$ORIGIN/lib")
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} texelrt/*.*)
foreach(file IN LISTS files)
  configure_file(${file} ${file} COPYONLY)
endforeach()
if(TARGET texelrt_onnxruntime_ep)
  add_dependencies(texelrt_python texelrt_onnxruntime_ep)
  file(MAKE_DIRECTORY ${package}/lib)
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/libtexelrt_onnxruntime_ep.so ${package}/lib/libtexelrt_onnxruntime_ep.so SYMBOLIC)
endif()

install(TARGETS texelrt_python LIBRARY DESTINATION texelrt COMPONENT python EXCLUDE_FROM_ALL)
