add_library(etlm_node STATIC batches.c chronicle.c drill.c enrolment.c history.c inheritance.c
            listing.c meter.c node.c parting.c problem.c recovery.c registration.c retirement.c
            session.c tenancy.c volume.c)
target_link_libraries(etlm_node PUBLIC etlm_cluster etlm_commit etlm_compactor etlm_lock)

add_library(etlm_compactor STATIC compactor.c)
target_link_libraries(etlm_compactor PUBLIC etlm_txn)
