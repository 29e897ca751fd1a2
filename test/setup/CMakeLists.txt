add_test(NAME setup COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/run.py)
set_tests_properties(setup PROPERTIES TIMEOUT 900 COST 100 PROCESSORS 3
                     ENVIRONMENT ETLM=$<TARGET_FILE:etlm>)
