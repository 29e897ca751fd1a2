pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET GLOBAL check)

add_library(check_main STATIC check_main.c)
target_link_libraries(check_main PUBLIC PkgConfig::CHECK)
