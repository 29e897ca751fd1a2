add_library(fs_sim STATIC annals.c audit.c call.c disk.c duel.c ending.c model.c pages.c reference.c rig.c
            rig_fence.c rig_node.c scenario.c storm.c sys.c vfs_cache.c vfs_files.c vfs_names.c
            whim.c worker.c)
target_link_libraries(fs_sim PUBLIC etlm_fs_check etlm_fs_engine memory_etcd sim_base)

add_executable(simulate_fs simulate_fs.c)
target_link_libraries(simulate_fs PRIVATE fs_sim)

add_library(fs_script STATIC script.c)
target_link_libraries(fs_script PUBLIC fs_sim PkgConfig::CHECK)
etlm_test(fs_scripts COMPUTES
  SOURCES afterlife_cases.c damage_cases.c limit_cases.c promise_cases.c race_cases.c suite.c
  LIBS fs_script)
etlm_test(fs_seeds COMPUTES SOURCES seeds_test.c LIBS fs_sim)
