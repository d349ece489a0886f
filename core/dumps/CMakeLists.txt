set(schema ${CMAKE_CURRENT_BINARY_DIR}/ascend_dump.pb)
add_custom_command(
  OUTPUT ${schema}.cc ${schema}.h
  COMMAND ${QUANTSCOPE_PROTOC} -I ${CMAKE_CURRENT_SOURCE_DIR}/formats/ascend
          --cpp_out=lite:${CMAKE_CURRENT_BINARY_DIR} ascend_dump.proto
  DEPENDS formats/ascend/ascend_dump.proto)
quantscope_third_party(ascend_schema SOURCES ${schema}.cc INCLUDE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(ascend_schema PUBLIC protobuf_lite)

quantscope_folder(COLD_PARTS formats USES compare side_files
  LIBRARIES ascend_schema nlohmann_json::nlohmann_json)
