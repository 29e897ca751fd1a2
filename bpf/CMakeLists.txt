# Builds the BPF object into a header, which its loader includes. Nothing here looks at the
# kernel that is running.
find_program(CLANG clang REQUIRED)
find_program(BPFTOOL bpftool PATHS /usr/sbin REQUIRED)

# libbpf's name for the architecture, for the layout of a probed thread's registers.
set(arch ${CMAKE_SYSTEM_PROCESSOR})
string(REGEX REPLACE "^x86_64$" x86 arch ${arch})
string(REGEX REPLACE "^aarch64$" arm64 arch ${arch})

# libbpf's macros give each program a context that it need not use.
set(flags --target=bpf -std=gnu11 -O2 -g -Wall -Wextra -Wno-unused-parameter -Wshadow -Werror
    -D__TARGET_ARCH_${arch} -I${PROJECT_SOURCE_DIR}/kmod/shared
    -idirafter/usr/include/${CMAKE_LIBRARY_ARCHITECTURE})
# clang-tidy reads this.
list(JOIN flags "\n" lines)
file(GENERATE OUTPUT compile_flags.txt CONTENT "${lines}\n")

# Linking drops the debug information, and keeps the BTF that describes the maps. clang-tidy would
# find a leak in the generated code, because it does not know that libbpf frees the skeleton.
add_custom_command(OUTPUT latency.skel.h
  COMMAND ${CLANG} ${flags} -MD -MF latency.d -MT latency.skel.h
          -c ${CMAKE_CURRENT_SOURCE_DIR}/latency.bpf.c -o latency.debug.o
  COMMAND ${BPFTOOL} gen object latency.bpf.o latency.debug.o
  COMMAND ${BPFTOOL} gen skeleton latency.bpf.o > latency.skel.raw
  COMMAND sed -e "1i // NOLINTBEGIN" -e "$a // NOLINTEND" latency.skel.raw > latency.skel.h
  DEPENDS latency.bpf.c
  DEPFILE ${CMAKE_CURRENT_BINARY_DIR}/latency.d
  VERBATIM)
add_custom_target(etlm_skeleton DEPENDS latency.skel.h)

add_library(etlm_bpf_headers INTERFACE)
target_include_directories(etlm_bpf_headers INTERFACE .)

add_library(etlm_bpf INTERFACE)
target_include_directories(etlm_bpf SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(etlm_bpf etlm_skeleton)
