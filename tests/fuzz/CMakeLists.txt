# scripts/fuzz.sh builds these. They link only the directories that they use, since each is compiled with sanitizers.
foreach(name loader lowering npy)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  target_link_libraries(${name}_fuzzer PRIVATE texelrt_internal texelrt_base_objects texelrt_io_objects texelrt_ir_objects texelrt_model_objects
                                               texelrt_ops_objects)
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
endforeach()
add_executable(manifest_fuzzer manifest_fuzzer.cpp)
target_link_libraries(manifest_fuzzer PRIVATE texelrt_objects)
target_link_options(manifest_fuzzer PRIVATE -fsanitize=fuzzer)
target_sources(lowering_fuzzer PRIVATE model_mutator.cpp)
