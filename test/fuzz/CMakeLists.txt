# Only test/fuzz/run builds this. The other builds declare it for clang-tidy's sake.
pkg_check_modules(FUZZED REQUIRED IMPORTED_TARGET expat inih jansson libnl-genl-3.0 libuv uuid)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_executable(fuzz EXCLUDE_FROM_ALL arena.c config.c control.c fs_keys.c fuzz.c inspect.c keys.c
               netlink.c replies.c)
target_link_libraries(fuzz PRIVATE PkgConfig::FUZZED etlm_fs_format m)

if(ETLM_SANITIZE MATCHES fuzzer)
  # Their own libraries would bring in gRPC, curl and all that those are used for.
  set(parsers
      aws/xml cli/setup/draft cli/setup/invitation cli/setup/membership cli/setup/setup
      cli/setup/store config/config config/endpoint config/keys config/values daemon/control
      fence/disk_report inspect/evidence inspect/glocks inspect/lock_id inspect/pile
      inspect/question inspect/vfs_locks lock/records)
  list(TRANSFORM parsers REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/\\0.c")
  target_sources(fuzz PRIVATE ${parsers})
  # The linker drops what no target reaches, along with its undefined symbols.
  target_compile_options(fuzz PRIVATE -ffunction-sections)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer -no-pie LINKER:--gc-sections,-z,start-stop-gc)
endif()
