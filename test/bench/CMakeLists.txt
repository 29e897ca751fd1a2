foreach(name bench etcd_growth)
  add_test(NAME ${name} COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(${name} PROPERTIES TIMEOUT 60
                       ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tools)
endforeach()
