# What does not depend on the product that is simulated.
add_library(sim_base STATIC sabotage.c seeds.c trace.c)
target_link_libraries(sim_base PUBLIC etlm_txn)

# The module's own lock table, and callers in GFS2's place.
add_library(sim_kernel STATIC client.c habits.c kernel.c locker.c)
target_link_libraries(sim_kernel PUBLIC etlm_lock etlm_schema etlm_table sim_base)

add_library(sim STATIC deeds.c fencing.c inquest.c interruption.c ledger.c machine.c
            scenario.c world.c)
target_link_libraries(sim PUBLIC etlm_node memory_etcd sim_kernel)

add_executable(simulate simulate.c)
target_link_libraries(simulate PRIVATE sim)

add_library(sim_script STATIC script.c)
target_link_libraries(sim_script PUBLIC sim PkgConfig::CHECK)

foreach(name bytes contract cost counter extent field growth history kept_claim mount ranges records
    recovery sabotage)
  etlm_test(${name} COMPUTES SOURCES ${name}_test.c LIBS sim_script)
endforeach()
etlm_test(seeds COMPUTES LONG SOURCES seeds_test.c LIBS sim_script)
