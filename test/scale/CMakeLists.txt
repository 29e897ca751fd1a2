add_executable(scale_kernel commands.c rival.c stand_in.c)
target_link_libraries(scale_kernel PRIVATE sim_kernel)

# etlmd itself, but for the three functions that daemon.c replaces.
add_executable(scale_etlmd daemon.c)
target_link_libraries(scale_etlmd PRIVATE etlmd_main)
target_link_options(scale_etlmd PRIVATE
  LINKER:--wrap=netlink_open,--wrap=reclaim_keep_clear,--wrap=setpriority)

add_test(NAME scale COMMAND /usr/bin/python3 -B ${PROJECT_SOURCE_DIR}/tools/scale --small
         --programs $<TARGET_FILE_DIR:scale_etlmd>)
set_tests_properties(scale PROPERTIES TIMEOUT 600 COST 100)
