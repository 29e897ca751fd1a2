etlm_test(schema SOURCES damage_cases.c format_cases.c round_trip_cases.c suite.c
          LIBS etlm_cluster etlm_schema)
