cmake_minimum_required(VERSION 3.20)
file(STRINGS kmod/dkms.conf version REGEX "^PACKAGE_VERSION=")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS kmod/dkms.conf)
string(REGEX MATCH "[0-9.]+" version "${version}")
project(etlm VERSION ${version} LANGUAGES C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

set(ETLM_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")
if(ETLM_SANITIZE)
  add_compile_options(-fsanitize=${ETLM_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${ETLM_SANITIZE})
endif()

add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Werror)
add_compile_definitions(_GNU_SOURCE ETLM_VERSION="${PROJECT_VERSION}")
# kmod/shared holds the headers that the module and the daemon have in common.
include_directories(src kmod/shared)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(bpf)
add_subdirectory(proto)
add_subdirectory(src)
add_subdirectory(tools)

include(GNUInstallDirs)
add_subdirectory(etc)
add_subdirectory(man)
install(TARGETS fsck.etlmfs mkfs.etlmfs mount.etlmfs umount.fuse.etlmfs
        DESTINATION ${CMAKE_INSTALL_SBINDIR})
install(TARGETS etlm etlmd DESTINATION ${CMAKE_INSTALL_SBINDIR})
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY kmod/ DESTINATION src/etlm-${PROJECT_VERSION}
        FILES_MATCHING REGEX "/(Kbuild|dkms\\.conf|[a-z_]+\\.(c|h|mk))$")

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(test)
endif()
