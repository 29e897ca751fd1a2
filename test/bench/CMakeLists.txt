add_test(NAME bench COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/bench_test.py)
set_tests_properties(bench PROPERTIES TIMEOUT 60 ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tools)
