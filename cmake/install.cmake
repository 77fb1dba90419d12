# A prefix that can be moved, and a .deb of it. The "runtime" component alone goes into the Python wheel.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS texelrt EXPORT texelrt LIBRARY COMPONENT runtime NAMELINK_COMPONENT development
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/texelrt TYPE INCLUDE COMPONENT development)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright COMPONENT development)

# One run path serves the build tree and the prefix. CMake pads a path that it must rewrite with an empty entry, which
# would load libraries from the working directory.
set_target_properties(texelrt texelrt_cli PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS texelrt_cli RUNTIME COMPONENT tools)

# The library and the command line open wgpu-native by name, and find it through their run paths.
if(TARGET wgpu::headers)
  cmake_path(GET WGPU_LIBRARY FILENAME wgpu_name)
  set(wgpu_copy ${PROJECT_BINARY_DIR}/texelrt-wgpu/${wgpu_name})
  configure_file(${WGPU_LIBRARY} ${wgpu_copy} COPYONLY)
  set_target_properties(texelrt PROPERTIES INSTALL_RPATH "$ORIGIN/texelrt-wgpu")
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(texelrt_cli PROPERTIES INSTALL_RPATH "$ORIGIN/texelrt-wgpu;$ORIGIN/${bin_to_lib}/texelrt-wgpu")
  install(FILES ${wgpu_copy} DESTINATION ${CMAKE_INSTALL_LIBDIR}/texelrt-wgpu COMPONENT runtime)
endif()

if(TARGET texelrt_onnxruntime_ep)
  install(TARGETS texelrt_onnxruntime_ep LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT runtime)
endif()

set(config_directory ${CMAKE_INSTALL_LIBDIR}/cmake/texelrt)
write_basic_package_version_file(texelrt-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT texelrt NAMESPACE texelrt:: FILE texelrt-targets.cmake DESTINATION ${config_directory} COMPONENT development)
install(FILES cmake/texelrt-config.cmake ${PROJECT_BINARY_DIR}/texelrt-config-version.cmake
        DESTINATION ${config_directory} COMPONENT development)

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/texelrt.pc.in texelrt.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/texelrt.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)

if(TARGET texelrt_testing)
  install(TARGETS texelrt_testing EXPORT texelrt_testing ARCHIVE COMPONENT development)
  install(EXPORT texelrt_testing NAMESPACE texelrt:: FILE texelrt-testing-targets.cmake DESTINATION ${config_directory}
          COMPONENT development)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The texelrt contributors")
  set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libs)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # These are opened at run time, where dpkg-shlibdeps cannot see them.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libegl1, libgles2")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libgl1-mesa-dri, libvulkan1, mesa-vulkan-drivers | vulkan-icd")
  include(CPack)
endif()
