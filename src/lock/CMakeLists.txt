add_library(etlm_lock STATIC ahead.c backlog.c claims.c entry.c extents.c file.c file_plan.c
            file_queue.c host.c judge.c kept_claim.c plan.c queue.c range.c react.c records.c
            shard.c waits.c)
target_link_libraries(etlm_lock PUBLIC etlm_base)
