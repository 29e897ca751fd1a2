pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET GLOBAL libprotobuf-c)
find_program(PROTOC_C protoc-c REQUIRED)

add_custom_command(
  OUTPUT etcd.pb-c.c etcd.pb-c.h
  COMMAND ${PROTOC_C} --proto_path=${CMAKE_CURRENT_SOURCE_DIR} --c_out=. etcd.proto
  DEPENDS etcd.proto)

add_library(etlm_proto STATIC etcd.pb-c.c)
target_include_directories(etlm_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(etlm_proto PUBLIC PkgConfig::PROTOBUF_C)
